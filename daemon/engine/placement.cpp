#include "daemon/engine/placement.hpp"

#include <fmt/format.h>

#include <utility>

#include "daemon/engine/scanner.hpp"

namespace freshet::engine {
namespace {

Cursor cursor_at(ReadFrom from, stream::Extent extent) {
  return {from == ReadFrom::start ? extent.low : extent.high};
}

/// Whether another record lies where the cursor's last one did.
bool was_replaced(stream::Log& log, const stream::Partition& partition, const Cursor& cursor,
                  stream::Extent extent) {
  if (cursor.next > extent.high) return true;
  if (cursor.last_offset < extent.low) return false;
  Scanner scanner(log, {partition, cursor.last_offset});
  const stream::Record* record = scanner.next();
  return record != nullptr && record->offset == cursor.last_offset &&
         fingerprint_of(*record) != cursor.last_hash;
}

}  // namespace

std::uint64_t fingerprint_of(const stream::Record& record) {
  return hash_bytes(record.value, static_cast<std::uint64_t>(record.timestamp_ms));
}

std::string lost_input_message(const ShardContext& context, std::string_view what) {
  return fmt::format(
      "stopped reading its topics: {}. To go on, run 'freshet resume {} start' (from the oldest record "
      "there) "
      "or 'freshet resume {} end'",
      what, context.spec->name, context.spec->name);
}

std::map<std::string, int> count_partitions(const ShardContext& context, const ModelSpec& spec) {
  std::map<std::string, int> counts;
  if (!context.options.has_topics) return counts;
  for (const std::string& topic : spec.topics) counts[topic] = context.log.partition_count(topic);
  return counts;
}

void place_cursors(const ShardContext& context, const std::map<std::string, int>& partition_counts,
                   ReadFrom from, Progress& progress) {
  const auto lost = [&](const std::string& what) { return Halt(lost_input_message(context, what)); };
  const Lineage& lineage = context.state->lineage;
  if (const std::string identity = context.log.identity(); progress.log_identity != identity) {
    if (!progress.cursors.empty()) {
      throw lost(fmt::format("its offsets are from the cluster {}, and this is {}", progress.log_identity,
                             identity));
    }
    progress.log_identity = identity;
  }
  std::erase_if(progress.cursors, [&](const auto& topic) { return !partition_counts.contains(topic.first); });
  for (const auto& [topic, count] : partition_counts) {
    if (count % lineage.shards != 0) {
      throw Halt(fmt::format(
          "stopped reading its topics: {} has {} partitions, which {} shards cannot share. Add partitions "
          "up to a multiple of {}",
          topic, count, lineage.shards, lineage.shards));
    }
    const bool first_read = !progress.cursors.contains(topic);
    auto& cursors = progress.cursors[topic];
    if (!cursors.empty() && cursors.rbegin()->first >= count) {
      if (std::ranges::any_of(cursors, [](const auto& cursor) { return cursor.second.next > 0; })) {
        throw lost(fmt::format("the topic {} was deleted{}", topic, count == 0 ? "" : " and made anew"));
      }
      cursors.clear();
    }
    for (int number = lineage.shard; number < count; number += lineage.shards) {
      const stream::Extent extent = context.log.extent({topic, number});
      // A partition that was added later is read whole.
      const Cursor& cursor =
          cursors.try_emplace(number, first_read ? cursor_at(from, extent) : Cursor{}).first->second;
      if (cursor.next < extent.low) {
        throw lost(fmt::format("retention deleted offsets {} to {} of {}/{} before they were read",
                               cursor.next, extent.low - 1, topic, number));
      }
      if (cursor.next > extent.high) {
        throw lost(fmt::format(
            "{}/{} ends before offset {}, which was read already, so the topic was made anew or cut short",
            topic, number, cursor.next - 1));
      }
    }
  }
}

void mend_cursors(const ShardContext& context, ReadFrom from, Progress& progress) {
  const bool other_log =
      std::exchange(progress.log_identity, context.log.identity()) != context.log.identity();
  const Lineage& lineage = context.state->lineage;
  for (auto& [topic, cursors] : progress.cursors) {
    const int count = context.log.partition_count(topic);
    std::map<int, stream::Extent> extents;
    for (int number = lineage.shard; number < count; number += lineage.shards)
      extents[number] = context.log.extent({topic, number});
    // One partition that is not the same shows that none is.
    const bool new_topic =
        other_log || std::ranges::any_of(cursors, [&, &name = topic](const auto& cursor) {
          return cursor.first >= count ||
                 was_replaced(context.log, {name, cursor.first}, cursor.second, extents[cursor.first]);
        });
    if (new_topic) cursors.clear();
    for (const auto& [number, extent] : extents) {
      if (new_topic || cursors[number].next < extent.low) cursors[number] = cursor_at(from, extent);
    }
  }
}

}  // namespace freshet::engine

#include "daemon/engine/input/cursors.hpp"

#include <algorithm>

#include "daemon/engine/errors.hpp"
#include "daemon/engine/input/arrival.hpp"

namespace freshet::engine {
namespace {

std::int64_t offset_at(ReadFrom from, stream::Extent extent) {
  return from == ReadFrom::start ? extent.low : extent.high;
}

bool lies_within(std::int64_t next, stream::Extent extent) {
  return next >= extent.low && next <= extent.high;
}

}  // namespace

CursorPlacement::CursorPlacement(stream::Log& log, const Options& options, const ShardId& shard,
                                 const ModelSpec& spec, int shards)
    : log_(log), shard_(shard), shards_(shards) {
  if (options.has_topics) {
    input_topics_ = spec.topics;
    broadcast_topics_ = spec.description_topics;
  }
  if (spec.has_users()) broadcast_topics_.push_back(shard.topics.erasures);
}

TopicMetadata CursorPlacement::look_up(const std::string& topic) const {
  const int partitions = log_.partition_count(topic);
  const std::string id = partitions == 0 ? "" : log_.topic_id(topic);
  return {id.empty() ? 0 : partitions, id};
}

MetadataByTopic CursorPlacement::look_up() const {
  MetadataByTopic metadata{{shard_.topics.inbox, look_up(shard_.topics.inbox)}};
  for (const auto* topics : {&input_topics_, &broadcast_topics_}) {
    for (const std::string& topic : *topics) metadata[topic] = look_up(topic);
  }
  return metadata;
}

bool CursorPlacement::place_own(MetadataByTopic& metadata, Cursors& cursors) const {
  const auto made = [&](const std::string& topic, int partitions) -> const TopicMetadata& {
    if (metadata[topic].partitions >= partitions) return metadata[topic];
    log_.ensure_topic(topic, partitions, stream::Retention::until_trimmed);
    metadata[topic] = look_up(topic);
    if (metadata[topic].partitions == 0)
      throw stream::LogError(fmt::format("the topic {} has yet to appear", topic));
    return metadata[topic];
  };
  // What these hold may be read twice, and erasures that are lost are passed on again by the shards that know
  // them.
  for (const std::string& topic : broadcast_topics_) {
    const TopicMetadata& found = topic == shard_.topics.erasures ? made(topic, 1) : metadata[topic];
    TopicCursors& read = cursors.broadcasts[topic];
    if (read.id != found.id) read = {found.id, {}};
    for (int number = 0; number < found.partitions; ++number) {
      const stream::Extent extent = log_.extent({topic, number});
      if (!lies_within(read.next[number], extent)) read.next[number] = extent.low;
    }
  }
  return place_inbox(made(shard_.topics.inbox, shard_.count).id, cursors);
}

/// What is left of the inbox is read in any case, since the command to go on comes through it.
bool CursorPlacement::place_inbox(const std::string& id, Cursors& cursors) const {
  const stream::Extent extent = log_.extent(shard_.inbox());
  const std::string id_before = std::exchange(cursors.inbox_id, id);
  const bool is_new = (!id_before.empty() && id_before != id) || cursors.inbox_next > extent.high;
  if (is_new || cursors.inbox_next < extent.low) {
    cursors.inbox_next = extent.low;
    cursors.inbox_lost = 1;
  }
  return is_new;
}

void CursorPlacement::halt_for_loss(const std::string& what) const {
  throw Halt(
      fmt::format("stopped reading its topics: {0}. To go on, run 'freshet resume {1} start' (from the "
                  "oldest record there) or 'freshet resume {1} end'",
                  what, shard_.model));
}

void CursorPlacement::place_topics(const MetadataByTopic& metadata, ReadFrom from, Cursors& cursors) const {
  if (cursors.inbox_lost != 0) {
    halt_for_loss(fmt::format("{} was deleted or cut short, with any posted events that it had yet to learn",
                              shard_.topics.inbox));
  }
  Cursors placed = cursors;
  for (const std::string& topic : input_topics_) place_topic(topic, metadata.at(topic), from, placed);
  cursors = std::move(placed);
}

void CursorPlacement::place_topic(const std::string& topic, const TopicMetadata& metadata, ReadFrom from,
                                  Cursors& cursors) const {
  if (metadata.partitions % shards_ != 0) {
    throw Halt(
        fmt::format("stopped reading its topics: {0} has {1} partitions, which {2} shards cannot share. "
                    "Add partitions up to a multiple of {2}",
                    topic, metadata.partitions, shards_));
  }
  const bool first_read = !cursors.topics.contains(topic);
  TopicCursors& read = cursors.topics[topic];
  if (read.id != metadata.id) {
    if (std::ranges::any_of(read.next, [](const auto& cursor) { return cursor.second > 0; })) {
      halt_for_loss(fmt::format("the topic {} was {}", topic,
                                metadata.id.empty() ? "deleted" : "made anew, or is another cluster's"));
    }
    read = {metadata.id, {}};
  }
  for (int number = shard_.number; number < metadata.partitions; number += shards_) {
    const stream::Extent extent = log_.extent({topic, number});
    // A partition that was added later is read whole.
    const std::int64_t next =
        read.next.try_emplace(number, first_read ? offset_at(from, extent) : 0).first->second;
    if (first_read) cursors.note_unread(partition_identity(read.id, {topic, number}), 0, next);
    if (next < extent.low) {
      halt_for_loss(fmt::format("retention deleted offsets {} to {} of {}/{} before they were read", next,
                                extent.low - 1, topic, number));
    }
    if (next > extent.high) {
      halt_for_loss(fmt::format("{}/{} was cut short before offset {}, which was read already", topic, number,
                                next - 1));
    }
  }
}

void CursorPlacement::mend(ReadFrom from, Cursors& cursors) const {
  cursors.inbox_lost = 0;
  for (const std::string& topic : input_topics_) {
    if (!cursors.topics.contains(topic)) continue;
    const TopicMetadata metadata = look_up(topic);
    TopicCursors& read = cursors.topics[topic];
    const bool same_topic = read.id == metadata.id;
    if (!same_topic) read = {metadata.id, {}};
    for (int number = shard_.number; number < metadata.partitions; number += shards_) {
      const stream::Extent extent = log_.extent({topic, number});
      std::int64_t& next = read.next[number];
      if (same_topic && lies_within(next, extent)) continue;
      const std::int64_t before = std::exchange(next, offset_at(from, extent));
      cursors.note_unread(partition_identity(read.id, {topic, number}), before, next);
    }
  }
}

}  // namespace freshet::engine

#include "daemon/engine/input/cursors.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace freshet::engine {
namespace {

std::int64_t offset_at(ReadFrom from, stream::Extent extent) {
  return from == ReadFrom::start ? extent.low : extent.high;
}

Halt lost_input(const ShardContext& context, const std::string& what) {
  return Halt(
      fmt::format("stopped reading its topics: {0}. To go on, run 'freshet resume {1} start' (from the "
                  "oldest record there) or 'freshet resume {1} end'",
                  what, context.spec->name));
}

}  // namespace

Survey survey_topics(const ShardContext& context, const ModelSpec& spec) {
  Survey survey;
  if (!context.options.has_topics) return survey;
  for (const std::string& topic : spec.topics) {
    const int partitions = context.log.partition_count(topic);
    const std::string id = partitions == 0 ? "" : context.log.topic_id(topic);
    survey[topic] = {id.empty() ? 0 : partitions, id};
  }
  return survey;
}

void place_cursors(const ShardContext& context, const Survey& survey, ReadFrom from, Progress& progress) {
  const Lineage& lineage = context.state->lineage;
  for (const auto& [topic, facts] : survey) {
    if (facts.partitions % lineage.shards != 0) {
      throw Halt(
          fmt::format("stopped reading its topics: {0} has {1} partitions, which {2} shards cannot share. "
                      "Add partitions up to a multiple of {2}",
                      topic, facts.partitions, lineage.shards));
    }
    const bool first_read = !progress.topics.contains(topic);
    TopicProgress& read = progress.topics[topic];
    if (read.id != facts.id) {
      if (std::ranges::any_of(read.next, [](const auto& cursor) { return cursor.second > 0; })) {
        throw lost_input(context,
                         fmt::format("the topic {} was {}", topic,
                                     facts.id.empty() ? "deleted" : "made anew, or is another cluster's"));
      }
      read = {facts.id, {}};
    }
    for (int number = lineage.shard; number < facts.partitions; number += lineage.shards) {
      const stream::Extent extent = context.log.extent({topic, number});
      // A partition that was added later is read whole.
      const std::int64_t next =
          read.next.try_emplace(number, first_read ? offset_at(from, extent) : 0).first->second;
      if (next < extent.low) {
        throw lost_input(
            context, fmt::format("retention deleted offsets {} to {} of {}/{} before they were read", next,
                                 extent.low - 1, topic, number));
      }
      if (next > extent.high) {
        throw lost_input(context, fmt::format("{}/{} was cut short before offset {}, which was read already",
                                              topic, number, next - 1));
      }
    }
  }
}

void mend_cursors(const ShardContext& context, ReadFrom from, Progress& progress) {
  const Lineage& lineage = context.state->lineage;
  for (const auto& [topic, facts] : survey_topics(context, *context.state->spec)) {
    if (!progress.topics.contains(topic)) continue;
    TopicProgress& read = progress.topics[topic];
    const bool same_topic = read.id == facts.id;
    if (!same_topic) read = {facts.id, {}};
    for (int number = lineage.shard; number < facts.partitions; number += lineage.shards) {
      const stream::Extent extent = context.log.extent({topic, number});
      std::int64_t& next = read.next[number];
      if (!same_topic || next < extent.low || next > extent.high) next = offset_at(from, extent);
    }
  }
}

}  // namespace freshet::engine

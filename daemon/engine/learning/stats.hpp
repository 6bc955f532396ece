#pragma once

#include "daemon/engine/learning/shard_state.hpp"

namespace freshet::engine {

/// The figures of one shard, or the sum over several.
struct Stats {
  Counts counts;
  Report report;
  std::uint64_t memory_bytes = 0;
  std::uint64_t max_memory_bytes = 0;  ///< Of the whole model.
  std::int64_t lag = 0;                ///< Records that wait to be read.

  Stats& operator+=(const Stats& other);
};

Stats stats_of(const ShardState& state);

std::string_view name_of(Measure measure);

/// The answer to the `stats` query, and the replay report.
Json describe(const ModelSpec& spec, const Stats& stats);

/// The form in which instances pass figures to each other. The limit goes beside it.
void to_json(Json& json, const Stats& stats);
void from_json(const Json& json, Stats& stats);

}  // namespace freshet::engine

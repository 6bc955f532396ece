#pragma once

#include <unordered_set>

#include "daemon/engine/input/arrival.hpp"
#include "daemon/engine/learning/relearning.hpp"
#include "daemon/engine/spec/model_spec.hpp"
#include "stream/input/decoder.hpp"

namespace freshet::engine {

/// Reads one upload's events back from the inbox. For one thread.
class HistoryReader {
 public:
  HistoryReader(stream::Log& log, const stream::Partition& inbox, stream::Wakeup& wakeup,
                const ModelSpec& spec, const Upload& upload);

  /// The next events, without waiting. None if they have yet to arrive, or if it has `ended`. Throws
  /// LogError.
  std::span<const Arrival> next();
  void pop(std::size_t count) { arrivals_ = arrivals_.subspan(count); }
  [[nodiscard]] bool ended() const { return arrivals_.empty() && !reader_; }

  Upload upload;  ///< Its counts start at 0.
  std::unordered_set<std::uint64_t>
      keys;  ///< Hashes of those that it has taught, if a later upload may repeat them.

 private:
  void decode(const stream::Record& record);

  const Source source_;  // Like a file's, so that an erasure goes by the events' own times.
  stream::Decoder decoder_;
  std::unique_ptr<stream::Reader> reader_;
  stream::Fetch fetched_;
  ArrivalBuffer buffer_;
  std::span<const Arrival> arrivals_;
};

}  // namespace freshet::engine

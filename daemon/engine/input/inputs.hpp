#pragma once

#include "daemon/engine/input/arrival.hpp"
#include "daemon/engine/input/cursors.hpp"
#include "stream/input/decoder.hpp"

namespace freshet::engine {

/// Merges a shard's inbox and its partitions of the input topics by event time, and keeps the state's
/// cursors. If input was lost, it says so in the shard's status and reads the inbox alone.
class Inputs {
 public:
  struct Run {
    std::span<const Arrival> arrivals;  ///< An order comes alone. Valid until the next call.
    bool caught_up = false;             ///< Nothing more is waiting anywhere.
    bool moved = false;                 ///< A cursor changed, even if nothing arrived.
  };

  /// `with_topics` is false to read only the inbox.
  Inputs(ShardContext& context, bool with_topics);
  ~Inputs();

  /// At most `limit` arrivals, with the cursors already moved past them. It never waits for records.
  Run next(std::size_t limit, std::int64_t now_ms);

  [[nodiscard]] std::int64_t lag() const;
  /// The input topics are being read, so silence on them is real.
  [[nodiscard]] bool listening() const { return reader_ && with_topics_ && problem_.empty(); }
  [[nodiscard]] std::vector<stream::Position> topic_positions() const;

 private:
  struct Lane;

  /// Returns whether a cursor changed.
  bool place();
  void open();
  void close(std::string problem, std::int64_t retry_at_ms);
  void watch_topics(std::int64_t now_ms);
  bool refill(std::size_t number, std::int64_t now_ms);
  void decode(Lane& lane, const stream::Record& record, std::int64_t now_ms);
  void merge(std::size_t limit);

  ShardContext& context_;
  bool with_topics_;
  stream::Decoder topic_decoder_;
  stream::Decoder inbox_decoder_;
  std::unique_ptr<stream::Reader> reader_;
  std::vector<std::unique_ptr<Lane>> lanes_;  // The inbox is first.
  std::vector<Arrival> merged_;
  Survey survey_;
  std::string problem_;
  std::int64_t next_open_ms_ = 0;
  std::int64_t surveyed_ms_ = 0;
  std::int64_t watch_ms_ = 0;
};

}  // namespace freshet::engine

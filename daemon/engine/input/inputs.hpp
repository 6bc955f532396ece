#pragma once

#include "daemon/engine/input/cursors.hpp"
#include "daemon/engine/input/merger.hpp"

namespace freshet::engine {

/// Turns a shard's inputs into batches: its partitions of the input topics, its inbox, and the topics that
/// every shard reads. It knows nothing of the state but the cursors that it starts from. For one thread.
class Inputs {
 public:
  struct Plan {
    SpecPointer spec;
    int shards;  ///< As for CursorPlacement.
    Cursors cursors;
    bool with_topics = true;  ///< False to leave the input topics unread.
    std::unique_ptr<RecordDecoder> topic_decoder = make_topic_decoder(*spec);
  };

  /// The references must outlive it.
  Inputs(stream::Log& log, const Options& options, const ShardId& shard, stream::Wakeup& wakeup, Plan plan);

  /// About `limit` arrivals at most. It never waits for records, and a failure of the log is a `problem`.
  Batch next(std::size_t limit, std::int64_t now_ms);
  /// Whether the input topics are being read and have nothing more, so that their silence is real up to
  /// `complete_ms`.
  bool silent(std::int64_t now_ms);
  /// Before `now_ms` while a producer's open transaction hides records.
  [[nodiscard]] std::int64_t complete_ms(std::int64_t now_ms) const;

  /// Why the input topics are not being read, if they are not.
  [[nodiscard]] const std::string& problem() const { return problem_.empty() ? stall_ : problem_; }
  /// Going on would skip or repeat input.
  [[nodiscard]] bool halted() const { return halted_; }
  [[nodiscard]] const std::vector<std::string>& missing_topics() const { return missing_topics_; }
  [[nodiscard]] std::vector<stream::Position> topic_positions() const;

 private:
  void place(Batch& batch);
  void open();
  void close(std::int64_t reopen_at_ms);
  void fail(const stream::LogError& error, std::int64_t now_ms);
  void refill(std::int64_t now_ms);
  void watch_for_stall(const Batch& batch, std::int64_t now_ms);

  stream::Log& log_;
  const Options& options_;
  const ShardId& shard_;
  stream::Wakeup& wakeup_;
  Plan plan_;  // Its cursors are those at which the queues were opened.
  CursorPlacement placement_;
  std::unique_ptr<RecordDecoder> inbox_decoder_;
  std::unique_ptr<RecordDecoder> description_decoder_;

  std::unique_ptr<stream::Reader> reader_;
  std::vector<PartitionQueue> queues_;
  std::optional<Merger> merger_;

  MetadataByTopic metadata_;
  std::vector<std::string> missing_topics_;
  std::string problem_;
  bool halted_ = false;
  std::string stall_;
  std::int64_t next_open_ms_ = 0;
  std::int64_t looked_up_ms_ = 0;
  std::int64_t flowed_ms_ = 0;
};

}  // namespace freshet::engine

#pragma once

#include "daemon/engine/learning/learner.hpp"
#include "daemon/engine/shard_id.hpp"

namespace freshet::engine {

/// Hears of each commit, on the shard's thread.
class Observer {
 public:
  struct Commit {
    const Counts& before;
    const Counts& after;
    double seconds;
    std::span<const double> latency_seconds;  ///< From a sample of the events' records to their commit.
  };

  virtual ~Observer() = default;
  virtual void committed(const std::string& model, const Commit& commit) = 0;
};

/// Puts what an owner has learned into the log: predictions, rejected events and journal records, all or
/// none. For the shard's thread. Throws LogError, after which it must be dropped.
class Transaction {
 public:
  /// All of these must outlive it, and the state must not be replaced while it lives.
  Transaction(stream::Log& log, stream::Writer& writer, const ShardId& shard, GuardedState& state,
              const Clock& clock, Observer* observer);

  /// To change the state with. The first call after a commit opens a batch, and stamps it with the time.
  Learner& learner() { return open_ ? learner_ : learner(clock_()); }
  Learner& learner(std::int64_t now_ms);
  /// The state is ahead of the journal.
  [[nodiscard]] bool open() const { return open_; }
  [[nodiscard]] bool overdue(std::int64_t now_ms) const;
  /// Something in it will be published.
  [[nodiscard]] bool has_output() {
    return sent_early_ || learner_.predictions().size() + learner_.rejections().size() > 0;
  }
  /// The inbox offset up to which all is committed.
  [[nodiscard]] std::int64_t inbox_done() const { return inbox_done_; }

  void sample_latency(std::span<const Arrival> arrivals);
  /// Sends predictions on their way while learning goes on, if enough have gathered.
  void send_early();
  void commit();
  /// Commits a record whose place in the journal the state knows, so that a snapshot of it can be found
  /// there.
  void commit_anchor();

 private:
  void send(const Outbox& outbox, const std::string& topic, int partitions);

  stream::Log& log_;
  stream::Writer& writer_;
  const ShardId& shard_;
  const GuardedState& state_;
  const Clock& clock_;
  Observer* observer_;
  Learner learner_;
  int prediction_partitions_;
  int rejection_partitions_;
  bool open_ = false;
  bool sent_early_ = false;
  Counts committed_counts_;
  std::int64_t inbox_done_;
  std::size_t unsampled_ = 0;
  std::vector<std::int64_t> sampled_record_ms_;
  std::vector<stream::Outgoing> outgoing_;
};

void write_journal(stream::Writer& writer, const stream::Partition& journal, const journal::Record& record);

}  // namespace freshet::engine

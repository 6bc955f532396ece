#pragma once

#include "daemon/engine/learning/learner.hpp"
#include "daemon/engine/roles/shard_context.hpp"

namespace freshet::engine {

/// Puts what an owner has learned into the log: predictions, rejected events and journal records, all or
/// none. Throws LogError, after which it must be dropped.
class Transaction {
 public:
  Transaction(ShardContext& context, stream::Writer& writer);

  /// To change the state with, under the context's lock. The first call after a commit stamps the batch's
  /// time.
  Learner& learner();
  /// The state is ahead of the journal.
  [[nodiscard]] bool open() const { return open_; }
  [[nodiscard]] bool overdue(std::int64_t now_ms) const;

  void sample_latency(std::span<const Arrival> arrivals);
  /// Sends predictions on their way while learning goes on, if enough have gathered.
  void send_early();
  void commit();
  /// Commits a record whose place in the journal the state knows, so that a snapshot of it can be found
  /// there.
  void commit_anchor();

 private:
  void send(const Outbox& outbox, const std::string& topic, int partitions);

  ShardContext& context_;
  stream::Writer& writer_;
  Learner learner_;
  int prediction_partitions_;
  int rejection_partitions_;
  bool open_ = false;
  Counts committed_counts_;
  std::size_t unsampled_ = 0;
  std::vector<std::int64_t> sampled_record_ms_;
  std::vector<stream::Outgoing> outgoing_;
};

void write_journal(stream::Writer& writer, const stream::Partition& journal, const journal::Record& record);

}  // namespace freshet::engine

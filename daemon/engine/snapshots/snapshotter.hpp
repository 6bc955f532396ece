#pragma once

#include <deque>

#include "daemon/engine/journal/transaction.hpp"

namespace freshet::engine {

/// Decides when an owner takes snapshots, writes them beside the learning, and trims the log behind them.
class Snapshotter {
 public:
  Snapshotter(ShardContext& context, stream::Writer& writer, double replay_seconds);

  /// Starts or concludes a snapshot if it is time. Throws LogError if the writer fails.
  void tend(Transaction& transaction, std::int64_t now_ms);
  /// Waits for the work under way, and concludes it.
  void settle(Transaction& transaction);

  void request_saved(std::int64_t id) { requested_.push_back(id); }
  void add_work(double seconds) { work_seconds_ += seconds; }
  /// Learning has copied so many of a snapshot's pages that it should slow down until they are written.
  [[nodiscard]] bool strained() const;

  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  /// Takes note of a catalog that was committed with a restart.
  void adopt(Catalog catalog);

 private:
  struct Written {
    Manifest manifest;
    /// Taken before the catalog is committed, so that nothing of a later owner lies below them.
    std::int64_t catalog_end;
    std::int64_t saved_chunks_end;
    double seconds;
  };

  [[nodiscard]] bool due(std::int64_t now_ms) const;
  [[nodiscard]] bool holds_overdue_erasure(const Manifest& manifest, std::int64_t now_ms) const;
  void start(Transaction& transaction, std::int64_t now_ms);
  Written write(ShardState state, const Manifest& manifest);
  void conclude(Transaction& transaction);
  void thin_out(Catalog& catalog) const;
  void trim(const Written& written);

  ShardContext& context_;
  stream::Writer& writer_;
  Catalog catalog_;
  std::deque<std::int64_t> requested_;
  double work_seconds_;  // What replaying the journal since the last snapshot would take.
  double last_write_seconds_ = 0;
  std::int64_t retry_at_ms_ = 0;
  std::atomic<std::size_t> page_budget_ = 0;  // 0 unless pages are shared with a snapshot.
  std::atomic<bool> trim_failed_ = false;
  std::future<Written> writing_;
  std::future<void> trimming_;
};

}  // namespace freshet::engine

#pragma once

#include <optional>
#include <set>

#include "stream/embedded/sqlite.hpp"
#include "stream/fair_lock.hpp"
#include "stream/log.hpp"

namespace freshet::stream::embedded {

/// Records on their way into the store, packed into the runs that become its rows.
class Runs {
 public:
  struct Run {
    std::int64_t count = 0;
    std::string bytes;
  };

  void add(const std::string& topic, std::span<const Outgoing> records);
  [[nodiscard]] const std::map<Partition, std::vector<Run>>& by_partition() const { return runs_; }

  static void pack(std::string_view key, std::string_view value, std::string& bytes);
  /// Appends views of a run's records to `records`.
  static void unpack(std::string_view bytes, std::int64_t first_offset, std::int64_t time_ms,
                     std::vector<Record>& records);

 private:
  std::map<Partition, std::vector<Run>> runs_;
};

/// The embedded log's tables, as docs/formats.md describes them. Thread-safe.
class Store {
 public:
  struct Shelf {
    std::int64_t id = 0;
    Extent extent;
    std::int64_t bytes = 0;
    std::int64_t max_bytes = 0;  ///< 0 if kept until trimmed.
  };

  explicit Store(const std::filesystem::path& path);

  [[nodiscard]] const std::string& identity() const { return identity_; }
  [[nodiscard]] int partition_count(const std::string& topic) const;
  void grow(const std::string& topic, int partitions, std::int64_t max_bytes);
  /// Throws LogError if there is no such partition.
  [[nodiscard]] Shelf shelf(const Partition& partition) const;
  void trim(const Position& position);
  /// Overwrites the records that `unwanted` picks with empty ones, which keep their offsets.
  void redact(const Partition& partition, const std::function<bool(const Record&)>& unwanted);

  /// Returns once the runs are durable, with each partition's last offset. Calls that wait together share one
  /// sync.
  std::map<Partition, std::int64_t> store(const Runs& runs);

  /// `wakeup` is notified when one of the partitions grows.
  void watch(const Reader* reader, std::set<Partition> partitions, Wakeup& wakeup);
  void unwatch(const Reader* reader);

 private:
  struct Waiting {
    const Runs* runs = nullptr;
    bool done = false;
    std::map<Partition, std::int64_t> last_offsets;
    std::exception_ptr failure;
  };
  using Shelves = std::map<Partition, Shelf>;

  void create_tables();
  void store_together(const std::vector<Waiting*>& group);
  /// Deletes the oldest run if it lies wholly below `offset`.
  bool drop_oldest_run(Shelf& shelf, std::int64_t offset);
  /// Redacts the first run that ends after `offset`. Returns its end, or nothing if there is none.
  std::optional<std::int64_t> redact_run(const Partition& partition, std::int64_t offset,
                                         const std::function<bool(const Record&)>& unwanted);
  /// Commits `work` and the shelves that it changed, and then lets readers see them.
  void change(const std::function<void(Shelves&)>& work);

  FairLock writing_;
  sqlite::Database database_;
  std::string identity_;

  mutable std::mutex mutex_;  // For all below.
  Shelves shelves_;
  std::vector<Waiting*> waiting_;
  std::map<const Reader*, std::pair<std::set<Partition>, Wakeup*>> watchers_;
};

}  // namespace freshet::stream::embedded

#pragma once

#include <algorithm>
#include <deque>
#include <utility>

#include "online_models/core/random.hpp"
#include "stream/log.hpp"

namespace freshet::testing {

/// What the clients of a MemoryLog share. Like Kafka, it leaves gaps between offsets.
struct MemoryCluster {
  struct Stored {
    std::string key;
    std::string value;
    std::int64_t offset;
    std::int64_t timestamp_ms;
  };

  struct Shelf {
    std::deque<Stored> records;  ///< Trimmed ones too.
    stream::Extent extent;
  };

  std::int64_t add(const stream::Partition& partition, std::string_view key, std::string_view value) {
    Shelf& shelf = shelves.at(partition);
    shelf.records.push_back({std::string(key), std::string(value), shelf.extent.high, now_ms});
    return shelf.extent.high++;
  }

  [[nodiscard]] int partition_count(const std::string& topic) const {
    int count = 0;
    while (shelves.contains({topic, count})) ++count;
    return count;
  }

  void grow(const std::string& topic, int partitions) {
    for (int number = 0; number < partitions; ++number) shelves[{topic, number}];
  }

  std::map<stream::Partition, Shelf> shelves;
  std::map<std::string, std::uint64_t> epochs;
  std::int64_t now_ms = 1'800'000'000'000;
  Random random{1};
};

/// One client of a MemoryCluster, for one thread. It has no groups.
class MemoryLog : public stream::Log {
 public:
  explicit MemoryLog(MemoryCluster& cluster) : cluster_(cluster) {}

  /// Called before each operation, and again after each that changes something. It may throw.
  std::function<void()> hazard = [] {};

  std::string identity() override { return "memory"; }

  int partition_count(const std::string& topic) override {
    hazard();
    return cluster_.partition_count(topic);
  }

  int ensure_topic(const std::string& topic, int partitions, stream::Retention) override {
    cluster_.grow(topic, std::max(partitions, 1));
    return partition_count(topic);
  }

  stream::Extent extent(const stream::Partition& partition) override {
    hazard();
    return cluster_.shelves.at(partition).extent;
  }

  void trim(const stream::Position& position) override {
    hazard();
    std::int64_t& low = cluster_.shelves.at(position.partition).extent.low;
    low = std::max(low, position.offset);
    hazard();
  }

  std::unique_ptr<stream::Reader> read(const std::vector<stream::Position>& lanes,
                                       stream::Wakeup& wakeup) override {
    hazard();
    return std::make_unique<Reader>(*this, lanes, wakeup);
  }

  std::unique_ptr<stream::Writer> fence(const std::string& writer) override {
    hazard();
    auto fenced = std::make_unique<Writer>(*this, cluster_.epochs[writer]);
    hazard();
    return fenced;
  }

  std::map<int, std::int64_t> append(const std::string& topic,
                                     std::span<const stream::Outgoing> records) override {
    std::map<int, std::int64_t> last_offsets;
    for (const auto& [number, key, value] : records) {
      hazard();
      last_offsets[number] = cluster_.add({topic, number}, key, value);
    }
    hazard();
    return last_offsets;
  }

  std::unique_ptr<stream::Membership> join(const stream::GroupOptions&, std::function<void()>) override {
    throw stream::LogRefusal("a log in memory has no groups");
  }

  std::vector<stream::Member> members(const std::string&) override { return {}; }

 private:
  /// Delivers a few records at a time, and sometimes none yet.
  class Reader final : public stream::Reader {
   public:
    Reader(MemoryLog& log, std::vector<stream::Position> lanes, stream::Wakeup& wakeup)
        : log_(log), lanes_(std::move(lanes)), records_(lanes_.size()), wakeup_(wakeup) {}

    stream::Fetch fetch(std::size_t lane) override {
      log_.hazard();
      wakeup_.notify();
      const auto& [stored, extent] = log_.cluster_.shelves.at(lanes_[lane].partition);
      std::int64_t& next = lanes_[lane].offset;
      if (next < extent.low || next > extent.high) return {{}, next, extent.high, false, true};
      std::vector<stream::Record>& records = records_[lane];
      records.clear();
      auto record = std::ranges::lower_bound(stored, next, {}, &MemoryCluster::Stored::offset);
      for (auto count = log_.cluster_.random.below(8); count > 0 && record != stored.end();
           --count, ++record) {
        records.push_back({record->key, record->value, record->offset, record->timestamp_ms});
        next = record->offset + 1;
      }
      if (record == stored.end()) next = extent.high;
      return {records, next, extent.high, next == extent.high};
    }

   private:
    MemoryLog& log_;
    std::vector<stream::Position> lanes_;
    std::vector<std::vector<stream::Record>> records_;
    stream::Wakeup& wakeup_;
  };

  class Writer final : public stream::Writer {
   public:
    Writer(MemoryLog& log, std::uint64_t& latest) : log_(log), latest_(latest), epoch_(++latest) {}

    void write(const std::string& topic, std::span<const stream::Outgoing> records) override {
      log_.hazard();
      for (const auto& [number, key, value] : records) open_[{topic, number}].emplace_back(key, value);
    }

    void commit() override {
      log_.hazard();
      if (latest_ != epoch_) throw stream::LogError("fenced");
      for (const auto& [partition, records] : std::exchange(open_, {})) {
        for (const auto& [key, value] : records) log_.cluster_.add(partition, key, value);
        ++log_.cluster_.shelves.at(partition).extent.high;  // The transaction's marker.
      }
      log_.hazard();
    }

   private:
    MemoryLog& log_;
    std::uint64_t& latest_;
    std::uint64_t epoch_;
    std::map<stream::Partition, std::vector<std::pair<std::string, std::string>>> open_;
  };

  MemoryCluster& cluster_;
};

}  // namespace freshet::testing

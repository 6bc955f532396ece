#pragma once

#include <algorithm>
#include <deque>
#include <list>
#include <set>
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

  /// A place in the one group, whose rounds the test decides.
  struct Seat {
    stream::GroupOptions options;
    stream::Assignment assignment{};
    const bool* frozen = nullptr;
  };

  std::int64_t add(const stream::Partition& partition, std::string_view key, std::string_view value) {
    if (key.size() + value.size() > record_limit) throw stream::LogError("a record is too large");
    Shelf& shelf = this->shelf(partition);
    shelf.records.push_back({std::string(key), std::string(value), shelf.extent.high, now_ms});
    return shelf.extent.high++;
  }

  Shelf& shelf(const stream::Partition& partition) {
    if (!shelves.contains(partition)) throw stream::LogError("there is no topic " + partition.topic);
    return shelves[partition];
  }

  [[nodiscard]] int partition_count(const std::string& topic) const {
    int count = 0;
    while (shelves.contains({topic, count})) ++count;
    return count;
  }

  void grow(const std::string& topic, int partitions) {
    for (int number = 0; number < partitions; ++number) shelves[{topic, number}];
  }

  /// Deletes a topic, which is then a new one if it is grown again.
  void remove(const std::string& topic) {
    std::erase_if(shelves, [&](const auto& shelf) { return shelf.first.topic == topic; });
    ++lives[topic];
  }

  /// Hands each partition to one of the members that ask for its topic, and are not frozen.
  void rebalance() {
    ++round;
    members.clear();
    member_left = false;
    std::map<std::string, std::vector<Seat*>> subscribers;
    for (Seat& seat : seats) {
      seat.assignment = {*seat.frozen ? seat.assignment.round : round, !*seat.frozen, {}};
      for (const std::string& topic : seat.options.topics) {
        if (!*seat.frozen) subscribers[topic].push_back(&seat);
      }
    }
    for (const auto& [topic, rivals] : subscribers) {
      for (int number = 0; number < partition_count(topic); ++number)
        rivals[random.below(rivals.size())]->assignment.partitions.push_back({topic, number});
    }
    for (const Seat& seat : seats) {
      if (!*seat.frozen) members.push_back({seat.options.label, seat.assignment.partitions});
    }
  }

  [[nodiscard]] bool wants_rebalance() const {
    return member_left || std::ranges::any_of(seats, [](const Seat& seat) {
             return !*seat.frozen && !seat.assignment.current;
           });
  }

  std::map<stream::Partition, Shelf> shelves;
  std::map<std::string, int> lives;
  std::size_t record_limit = stream::kUsualRecordLimit;
  std::list<Seat> seats;
  std::vector<stream::Member> members;
  std::uint64_t round = 0;
  bool member_left = false;
  std::map<std::string, std::uint64_t> epochs;
  std::int64_t now_ms = 1'800'000'000'000;
  Random random{1};
};

/// One client of a MemoryCluster, for one thread.
class MemoryLog : public stream::Log {
 public:
  explicit MemoryLog(MemoryCluster& cluster) : cluster_(cluster) {}

  /// Called before each operation, and again after each that changes something. It may throw.
  std::function<void()> hazard = [] {};
  /// Called before each trim. It may throw.
  std::function<void()> trim_hazard = [] {};
  /// The group goes on without this client.
  bool frozen = false;
  /// Its readers deliver nothing of these, and do not learn that they have grown.
  std::set<stream::Partition> delayed;

  std::string identity() override { return "memory"; }

  int partition_count(const std::string& topic) override {
    hazard();
    return cluster_.partition_count(topic);
  }

  std::string topic_id(const std::string& topic) override {
    return partition_count(topic) == 0 ? "" : std::to_string(cluster_.lives[topic]);
  }

  std::size_t record_limit(const std::string&) override { return cluster_.record_limit; }

  int ensure_topic(const std::string& topic, int partitions, stream::Retention) override {
    cluster_.grow(topic, std::max(partitions, 1));
    return partition_count(topic);
  }

  stream::Extent extent(const stream::Partition& partition) override {
    hazard();
    return cluster_.shelf(partition).extent;
  }

  void trim(const stream::Position& position) override {
    hazard();
    trim_hazard();
    std::int64_t& low = cluster_.shelf(position.partition).extent.low;
    low = std::max(low, position.offset);
    hazard();
  }

  std::unique_ptr<stream::Reader> read(const std::vector<stream::Position>& positions,
                                       stream::Wakeup& wakeup) override {
    hazard();
    return std::make_unique<Reader>(*this, positions, wakeup);
  }

  std::unique_ptr<stream::Writer> fence(const std::string& writer, const std::vector<std::string>&) override {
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

  std::unique_ptr<stream::Membership> join(const stream::GroupOptions& options,
                                           std::function<void()>) override {
    return std::make_unique<Membership>(cluster_, MemoryCluster::Seat{options, {}, &frozen});
  }

  std::vector<stream::Member> members(const std::string&) override {
    hazard();
    return cluster_.members;
  }

 private:
  class Membership final : public stream::Membership {
   public:
    Membership(MemoryCluster& cluster, MemoryCluster::Seat seat)
        : cluster_(cluster), seat_(cluster.seats.insert(cluster.seats.end(), std::move(seat))) {}
    ~Membership() override {
      cluster_.seats.erase(seat_);
      cluster_.member_left = true;
    }

    [[nodiscard]] stream::Assignment assignment() const override { return seat_->assignment; }
    void renew(std::uint64_t round) override {
      seat_->assignment.current &= round != seat_->assignment.round;
    }
    void subscribe(std::vector<std::string> topics) override {
      seat_->options.topics = std::move(topics);
      seat_->assignment.current = false;
    }

   private:
    MemoryCluster& cluster_;
    std::list<MemoryCluster::Seat>::iterator seat_;
  };

  /// Delivers a few records at a time, and sometimes none yet.
  class Reader final : public stream::Reader {
   public:
    Reader(MemoryLog& log, std::vector<stream::Position> positions, stream::Wakeup& wakeup)
        : log_(log), positions_(std::move(positions)), wakeup_(wakeup) {}

    stream::Fetch fetch(std::size_t index) override {
      struct Copies {
        std::deque<MemoryCluster::Stored> stored;
        std::vector<stream::Record> records;
      };
      log_.hazard();
      wakeup_.notify();
      auto& [partition, next] = positions_[index];
      if (log_.delayed.contains(partition)) return {{}, next, next, true};
      if (!log_.cluster_.shelves.contains(partition)) return {{}, next, next, false, true};
      const auto& [stored, extent] = log_.cluster_.shelf(partition);
      if (next < extent.low || next > extent.high) return {{}, next, extent.high, false, true};
      if (next == extent.high) return {{}, next, next, true};
      const auto copies = std::make_shared<Copies>();
      auto record = std::ranges::lower_bound(stored, next, {}, &MemoryCluster::Stored::offset);
      for (auto count = log_.cluster_.random.below(8); count > 0 && record != stored.end();
           --count, ++record) {
        const MemoryCluster::Stored& copy = copies->stored.emplace_back(*record);
        copies->records.push_back({copy.key, copy.value, copy.offset, copy.timestamp_ms});
        next = copy.offset + 1;
      }
      if (record == stored.end()) next = extent.high;
      return {copies->records, next, extent.high, next == extent.high, false, copies};
    }

   private:
    MemoryLog& log_;
    std::vector<stream::Position> positions_;
    stream::Wakeup& wakeup_;
  };

  class Writer final : public stream::Writer {
   public:
    Writer(MemoryLog& log, std::uint64_t& latest) : log_(log), latest_(latest), epoch_(++latest) {}

    void write(const std::string& topic, std::span<const stream::Outgoing> records) override {
      log_.hazard();
      for (const auto& [number, key, value] : records) open_[{topic, number}].emplace_back(key, value);
    }

    [[nodiscard]] std::size_t record_limit() const override { return log_.cluster_.record_limit; }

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

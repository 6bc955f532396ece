#pragma once

#include "daemon/engine/input/arrival.hpp"
#include "online_models/core/archive.hpp"
#include "online_models/core/id_table.hpp"

namespace freshet::engine {

struct PartitionEnd {
  std::uint64_t partition;  ///< Its `partition_identity`.
  std::int64_t offset;
  FRESHET_LAYOUT(PartitionEnd, 0, 337561, partition, offset)
};

/// One request to erase a user, as it bears on one shard. It covers the records that the log held by then.
struct Erasure {
  std::uint64_t key_hash = 0;
  std::int64_t time_ms =
      0;  ///< It covers a topic's records stamped up to this, also in topics read only later.
  std::int64_t inbox_end = -1;
  std::vector<PartitionEnd> ends{};  ///< It covers all below these, whatever their producers' clocks said.
};

/// The users who were erased, by hashed id. Kept for good, so that no rollback or rebuild brings one back.
class Erasures {
 public:
  /// What all the erasures of one user add up to, apart from their ends.
  struct Cover {
    std::int64_t through_ms;
    std::int64_t inbox_end;
    std::int64_t
        applied_ms;       ///< All that was published about the user before the latest is no later than this.
    std::int64_t number;  ///< Of the latest.
    FRESHET_LAYOUT(Cover, 0, 103977, through_ms, inbox_end, applied_ms, number)
  };

  Erasures() = default;
  Erasures(IdTable hashes, Rows<Cover> covers, Rows<std::int64_t> times_ms, std::int64_t latest_ms)
      : hashes_(std::move(hashes)),
        covers_(std::move(covers)),
        times_ms_(std::move(times_ms)),
        latest_ms_(latest_ms) {}

  /// Null unless the user has been erased.
  [[nodiscard]] const Cover* find(std::uint64_t key_hash) const;
  [[nodiscard]] bool covers(const Arrival& arrival) const { return count() > 0 && look_up(arrival); }
  /// Whether it was asked for after the last one of its user, and is not another copy of that.
  [[nodiscard]] bool is_later(const Erasure& erasure) const;
  /// Whether it covers a record that no earlier one did.
  [[nodiscard]] bool is_new(const Erasure& erasure) const;

  /// One that is not new counts again, since the record that brought it names the user.
  void add(const Erasure& erasure, std::int64_t now_ms);
  /// For state that moves to a new inbox, where no event is covered yet.
  void leave_inbox();

  [[nodiscard]] Index count() const { return times_ms_.size(); }
  /// When the erasure with this number, counted from 0, was asked for.
  [[nodiscard]] std::int64_t time_ms(Index number) const { return times_ms_.read(number); }
  /// When the last was carried out.
  [[nodiscard]] std::int64_t latest_ms() const { return latest_ms_; }
  void for_each(const std::function<void(std::uint64_t key_hash, const Cover&)>& visit) const;

  void transfer(Archive& archive);

 private:
  [[nodiscard]] bool look_up(const Arrival& arrival) const;
  [[nodiscard]] std::int64_t end_of(Index index, std::uint64_t partition) const;

  IdTable hashes_;
  Rows<Cover> covers_;
  Lists<PartitionEnd> ends_;
  Rows<std::int64_t> times_ms_;
  std::int64_t latest_ms_ = 0;
};

}  // namespace freshet::engine

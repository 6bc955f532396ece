#pragma once

#include "online_models/core/archive.hpp"
#include "online_models/core/lists.hpp"
#include "online_models/core/prefetch.hpp"

namespace freshet::traffic {

/// Each series' latest values by wall slot, with the gaps filled, so that a lag is a fixed distance.
class SlotValues {
  struct Head {
    std::int64_t newest_slot;
    std::uint32_t newest_place;
    std::uint32_t filled;
    std::int64_t season;
    FRESHET_LAYOUT(Head, 0, 552676, newest_slot, newest_place, filled, season)
  };

 public:
  /// Valid until the next change.
  class View {
   public:
    View(const Head& head, std::span<const double> ring) : head_(head), ring_(ring) {}

    [[nodiscard]] std::int64_t newest_slot() const { return head_.newest_slot; }
    [[nodiscard]] bool reaches(std::int64_t age) const { return age < head_.filled; }
    void prefetch() const { prefetch_line(&ring_[head_.newest_place]); }
    /// 0 is the newest. It must reach that far.
    [[nodiscard]] double ago(std::int64_t age) const {
      const std::int64_t place = head_.newest_place - age;
      return ring_[place < 0 ? place + std::ssize(ring_) : place];
    }
    /// The latest value a whole number of seasons before `wall_slot`, or failing that the newest.
    [[nodiscard]] double seasonal_last(std::int64_t wall_slot) const {
      const std::int64_t season = head_.season;
      const std::int64_t ahead = std::max<std::int64_t>(wall_slot - head_.newest_slot, 1);
      const std::int64_t age = ahead <= season ? season - ahead : (season - ahead % season) % season;
      return ago(reaches(age) ? age : 0);
    }

   private:
    const Head& head_;
    std::span<const double> ring_;
  };

  /// `season` is 1 if there is none, and less than `capacity`.
  void restart(Index index, std::size_t capacity, std::int64_t season) {
    heads_.reach(index);
    heads_.write(index) = {0, 0, 0, season};
    rings_.clear(index);
    rings_.resize(index, capacity);
  }

  [[nodiscard]] View view(Index index) const { return {heads_.read(index), rings_.read(index)}; }

  /// The newest slot again replaces its value; an earlier one, after the clocks go back, rewinds to it.
  void put(Index index, std::int64_t wall_slot, double value) {
    // A longer gap is better filled from the season before than with the last value.
    constexpr std::int64_t kShortGap = 6;
    Head& head = heads_.write(index);
    const auto ring = rings_.write(index);
    const std::int64_t capacity = std::ssize(ring);
    const auto push = [&](double next) {
      head.newest_place = head.newest_place + 1 == capacity ? 0 : head.newest_place + 1;
      head.filled += head.filled < capacity ? 1 : 0;
      ring[head.newest_place] = next;
    };
    std::int64_t missing = head.filled == 0 ? 0 : wall_slot - head.newest_slot - 1;
    if (missing < 0) {
      const std::int64_t dropped = std::min<std::int64_t>(-missing, head.filled);
      head.newest_place = static_cast<std::uint32_t>((head.newest_place + capacity - dropped) % capacity);
      head.filled -= static_cast<std::uint32_t>(dropped);
    }
    if (missing > capacity) missing = capacity + (missing - capacity) % head.season;
    const View values(head, ring);
    const std::int64_t age = missing > kShortGap && values.reaches(head.season - 1) ? head.season - 1 : 0;
    for (; missing > 0; --missing) push(values.ago(age));
    push(value);
    head.newest_slot = wall_slot;
  }

  /// Changes an earlier value, if it is still kept.
  void amend(Index index, std::int64_t wall_slot, double value) {
    const Head& head = heads_.read(index);
    const std::int64_t age = head.newest_slot - wall_slot;
    if (age < 0 || age >= head.filled) return;
    const auto ring = rings_.write(index);
    ring[(head.newest_place + std::ssize(ring) - age) % std::ssize(ring)] = value;
  }

  void copy(Index from, Index to) {
    heads_.copy(from, to);
    rings_.copy(from, to);
  }
  void clear(Index index) { restart(index, 0, 0); }
  [[nodiscard]] std::size_t bytes(std::size_t series) const { return series * sizeof(Head) + rings_.bytes(); }
  [[nodiscard]] bool is_consistent(Index index) const {
    if (index >= heads_.size()) return false;
    const Head& head = heads_.read(index);
    const std::size_t capacity = rings_.size(index);
    return head.newest_place < capacity && head.filled <= capacity && head.season > 0;
  }
  void transfer(Archive& archive) { archive(heads_, rings_); }

 private:
  Rows<Head> heads_;
  Lists<double> rings_;
};

}  // namespace freshet::traffic

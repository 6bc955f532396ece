#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "online_models/core/layout.hpp"
#include "online_models/traffic/smoothing.hpp"

namespace freshet::traffic {

struct ProfileBin {
  float level;
  std::uint16_t visits;
  std::int8_t far_side;    ///< 1 or −1 if its last visit lay far above or below it.
  std::int8_t odd_visits;  ///< In a row: positive if abnormally high, and negative if low.
  FRESHET_LAYOUT(ProfileBin, 0, 566797, level, visits, far_side, odd_visits)
};

/// A series' usual level around one cycle, such as its week. Starts as zero bytes, which is no cycle.
class Profile {
 public:
  struct Visit {
    float level;
    int odd_side;        ///< 1 or −1 if it is abnormally high or low.
    int times_to_adopt;  ///< That becomes usual once it has happened so often in a row. 0 for never.
  };

  Profile() = default;
  /// Its bins lie from `first_bin` on among those of the series. `gain` is a visit's least share of a bin.
  Profile(double length, std::uint32_t bins, std::uint32_t first_bin, float gain)
      : bins_per_slot_(bins / length),
        cycles_per_bin_(1.0 / bins),
        gain_(gain),
        first_bin_(first_bin),
        bins_(bins) {}

  [[nodiscard]] std::uint32_t bins() const { return bins_; }
  [[nodiscard]] double length() const { return bins_ > 0 ? bins_ / bins_per_slot_ : 0; }
  [[nodiscard]] std::span<ProfileBin> own(std::span<ProfileBin> all) const {
    return all.subspan(first_bin_, bins_);
  }
  /// The bin that was visited last.
  [[nodiscard]] std::uint32_t place() const { return place_; }

  struct Reading {
    float level;  ///< Interpolated between the bins' middles.
    float rise;   ///< From its own bin to the other.
  };
  /// Nothing at a time that has had no visit.
  [[nodiscard]] std::optional<Reading> at(std::int64_t wall_slot, std::span<const ProfileBin> all) const {
    if (bins_ == 0) return std::nullopt;
    const double exact = position_of(wall_slot);
    const auto place = static_cast<std::uint32_t>(exact);
    const ProfileBin& bin = all[first_bin_ + place];
    if (bin.visits == 0) return std::nullopt;
    if (bins_per_slot_ == 1) return Reading{bin.level, 0};
    const auto offset = static_cast<float>(exact - place - 0.5);
    const std::uint32_t beside =
        offset < 0 ? (place == 0 ? bins_ : place) - 1 : (place + 1 == bins_ ? 0 : place + 1);
    const ProfileBin& other = all[first_bin_ + beside];
    const float rise = other.visits == 0 ? 0 : other.level - bin.level;
    return Reading{bin.level + std::abs(offset) * rise, rise};
  }

  /// How far the level moves within a bin's width of a slot. 0 where each slot has its own bin.
  [[nodiscard]] float steepness(std::int64_t wall_slot, std::span<const ProfileBin> all) const {
    if (bins_ == 0 || bins_per_slot_ == 1) return 0;
    const auto place = static_cast<std::uint32_t>(position_of(wall_slot));
    const auto distance_to = [&](std::uint32_t other) {
      return all[first_bin_ + other].visits == 0
                 ? 0
                 : std::abs(all[first_bin_ + other].level - all[first_bin_ + place].level);
    };
    return std::max(distance_to((place == 0 ? bins_ : place) - 1),
                    distance_to(place + 1 == bins_ ? 0 : place + 1));
  }

  /// Returns how far a bin has leapt, if an oddity has recurred there and so become usual.
  float learn(std::int64_t wall_slot, Visit visit, std::span<ProfileBin> all) {
    const double exact = position_of(wall_slot);
    const auto place = static_cast<std::uint32_t>(exact);
    if (slots_ > 0 && place != place_) finish_visit(all[first_bin_ + place_]);
    place_ = place;
    sum_ += visit.level;
    ++slots_;
    if (visit.odd_side != 0) {
      odd_side_ = visit.odd_side;
      times_to_adopt_ = visit.times_to_adopt;
    }
    return exact + bins_per_slot_ >= place + 1 ? finish_visit(all[first_bin_ + place]) : 0;
  }

  /// Drops the visit that is under way.
  void interrupt() {
    sum_ = 0;
    slots_ = 0;
    odd_side_ = 0;
  }

 private:
  [[nodiscard]] double position_of(std::int64_t wall_slot) const {
    const double passed = (static_cast<double>(wall_slot) + 0.5) * bins_per_slot_;
    return std::clamp(passed - std::floor(passed * cycles_per_bin_) * bins_, 0.0, bins_ - 1e-6);
  }

  /// One far visit, such as a holiday, counts for little, unless the one before it was as far.
  void absorb(float level, ProfileBin& bin) {
    constexpr std::uint16_t kMostVisits = 1000;
    float miss = level - bin.level;
    if (bin.visits > 0) {
      const float room = 2 * mean_miss_;
      const int side = std::abs(miss) <= room ? 0 : miss > 0 ? 1 : -1;
      approach(mean_miss_, std::abs(miss), settling_gain(misses_ += 1, 1 / std::max(2.0 * bins_, 50.0)));
      if (bin.visits > 1 && side != bin.far_side) miss = std::clamp(miss, -room, room);
      // Its first visit was the odd one.
      if (bin.visits == 2 && side != 0 && side == bin.far_side) bin.visits = 0;
      bin.far_side = static_cast<std::int8_t>(side);
    }
    bin.visits += bin.visits < kMostVisits ? 1 : 0;
    approach(bin.level, bin.level + miss, settling_gain(bin.visits, gain_));
  }

  float finish_visit(ProfileBin& bin) {
    const float level = sum_ / static_cast<float>(slots_);
    float leap = 0;
    if (odd_side_ == 0) absorb(level, bin);
    const int times =
        odd_side_ == 0 || times_to_adopt_ == 0 ? 0 : std::max(odd_side_ * bin.odd_visits, 0) + 1;
    bin.odd_visits = static_cast<std::int8_t>(odd_side_ * times);
    if (times > 0 && times >= times_to_adopt_) {
      leap = bin.visits > 0 ? level - bin.level : 0;
      bin = {level, 1, 0, 0};
    }
    interrupt();
    return leap;
  }

  double bins_per_slot_ = 0;
  double cycles_per_bin_ = 0;
  float gain_ = 0;
  std::uint32_t first_bin_ = 0;
  std::uint32_t bins_ = 0;
  float mean_miss_ = 0;
  float misses_ = 0;
  // The visit that is under way.
  std::uint32_t place_ = 0;
  float sum_ = 0;
  std::uint32_t slots_ = 0;
  std::int32_t odd_side_ = 0;
  std::int32_t times_to_adopt_ = 0;

  FRESHET_FIELDS(Profile, bins_per_slot_, gain_, first_bin_, bins_, mean_miss_, misses_, place_, sum_, slots_,
                 odd_side_, times_to_adopt_, cycles_per_bin_)
};

}  // namespace freshet::traffic

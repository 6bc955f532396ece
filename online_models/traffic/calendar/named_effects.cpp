#include "online_models/traffic/calendar/named_effects.hpp"

namespace freshet::traffic {
namespace {

constexpr std::uint64_t kAllNames = 0;

/// When in the day and the week a named slot lies. Planned work is the same at any time.
struct NamedTime {
  NamedTime(const Occasion& occasion, std::int64_t wall_ms) : number(floor_divide(wall_ms, kHourMs)) {
    const std::int64_t day = floor_divide(wall_ms, kDayMs);
    const std::int64_t since_saturday = day - 2 - floor_divide(day - 2, 7) * 7;
    if (occasion.all_day == 0) {
      number = floor_divide(occasion.start_ms, kHourMs);
    } else {
      hour = static_cast<std::size_t>(number - day * 24);
      on_weekend = since_saturday < 2;
    }
  }

  std::int64_t number;
  std::size_t hour = 0;
  bool on_weekend = false;
};

float depth_of(const NamedEffect::Hour& sums) { return sums.size > 0 ? sums.departure / sums.size : 0; }

void add_hours(const NamedEffect* effect, NamedEffect::Hour& sums) {
  if (effect == nullptr) return;
  for (const NamedEffect::Hour& hour : effect->hours) {
    sums.departure += hour.departure;
    sums.size += hour.size;
  }
}

}  // namespace

const NamedEffect* NamedEffects::find(Index seat, std::uint64_t name_hash, bool on_weekend) const {
  for (const NamedEffect& effect : lists.read(seat)) {
    if (effect.name_hash == name_hash && (effect.on_weekend != 0) == on_weekend) return &effect;
  }
  return nullptr;
}

NamedEffect& NamedEffects::find_or_add(Index seat, std::uint64_t name_hash, bool on_weekend) {
  if (const NamedEffect* known = find(seat, name_hash, on_weekend)) {
    const auto place = known - lists.read(seat).data();
    return lists.write(seat)[place];
  }
  const std::size_t count = lists.size(seat);
  NamedEffect& added = count < kMostPerSeat
                           ? lists.resize(seat, count + 1).back()
                           : *std::ranges::min_element(lists.write(seat), {}, &NamedEffect::newest_hour);
  return added = {name_hash, std::numeric_limits<std::int64_t>::min(), on_weekend ? 1U : 0U, 0, 0, 0, 0, {}};
}

NamedDepth NamedEffects::expect(Index seat, const Occasion& occasion, std::int64_t wall_ms,
                                float noise) const {
  constexpr float kOrdinaryDaysAssumed = 2;
  // Days of one name differ by about this many of the series' usual errors.
  constexpr float kErrorsBetweenDays = 4;
  constexpr float kLeastEvidence = 0.5F;
  constexpr float kShareOfOtherDays = 0.3F;
  const NamedTime time(occasion, wall_ms);
  const NamedEffect* all = occasion.all_day != 0 ? find(seat, kAllNames, time.on_weekend) : nullptr;
  const NamedEffect* own = find(seat, occasion.name_hash, time.on_weekend);
  const NamedEffect::Hour pooled = all != nullptr ? all->hours[time.hour] : NamedEffect::Hour{};
  float depth = depth_of(pooled) * pooled.days / (pooled.days + kOrdinaryDaysAssumed);
  bool known = own != nullptr && own->hours[time.hour].days > 0;
  if (known) {
    // The further a name lies from the others, the less that can be chance.
    const NamedEffect::Hour& sums = own->hours[time.hour];
    NamedEffect::Hour whole{};
    NamedEffect::Hour others{};
    add_hours(own, whole);
    add_hours(all, others);
    const float apart = (std::abs(depth_of(whole) - depth_of(others)) + std::abs(depth_of(sums) - depth)) /
                        (kErrorsBetweenDays * noise + 1e-20F);
    const float evidence = sums.days * (kLeastEvidence + std::min(apart * apart, 1e6F));
    depth = std::lerp(depth, depth_of(sums), evidence / (evidence + 1));
  } else if (const NamedEffect* other = find(seat, occasion.name_hash, !time.on_weekend)) {
    NamedEffect::Hour whole{};
    add_hours(other, whole);
    depth = std::lerp(depth, depth_of(whole), kShareOfOtherDays);
  }
  // Days of one name differ by about this share of their effect.
  constexpr float kLeeway = 0.35F;
  const float leeway = kLeeway * std::abs(depth);
  if (known) return {depth, depth - leeway, depth + leeway, true};
  return {depth, std::min(depth - leeway, 0.0F), std::max(depth + leeway, 0.0F), false};
}

void NamedEffects::learn(Index seat, const Occasion& occasion, std::int64_t wall_ms, const Outcome& outcome) {
  constexpr float kKeptPerDay = 0.8F;
  const NamedTime time(occasion, wall_ms);
  const auto add = [&](std::uint64_t name_hash, float kept) {
    NamedEffect& effect = find_or_add(seat, name_hash, time.on_weekend);
    NamedEffect::Hour& sums = effect.hours[time.hour];
    if (effect.newest_hour != time.number) {
      if (effect.days == 0 || floor_divide(effect.newest_hour, 24) != floor_divide(time.number, 24))
        ++effect.days;
      effect.newest_hour = time.number;
      sums = {kept * sums.departure, kept * sums.size, kept * sums.days + 1};
    }
    sums.departure += static_cast<float>(outcome.level - outcome.ordinary);
    sums.size += static_cast<float>(outcome.size);
    effect.slots += 1;
    approach(effect.value, from_scale(outcome.level, outcome.scale), 1 / effect.slots);
    approach(effect.ordinary, from_scale(outcome.ordinary, outcome.scale), 1 / effect.slots);
  };
  add(occasion.name_hash, kKeptPerDay);
  if (occasion.all_day != 0) add(kAllNames, 0.95F);
}

NamedEffects::Summary NamedEffects::summary(Index seat, std::uint64_t name_hash) const {
  Summary summary;
  double slots = 0;
  for (const bool on_weekend : {false, true}) {
    const NamedEffect* effect = find(seat, name_hash, on_weekend);
    if (effect == nullptr) continue;
    slots += effect->slots;
    approach(summary.value, effect->value, effect->slots / slots);
    approach(summary.ordinary, effect->ordinary, effect->slots / slots);
    summary.days += effect->days;
  }
  return summary;
}

}  // namespace freshet::traffic

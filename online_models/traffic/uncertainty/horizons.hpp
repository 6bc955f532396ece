#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

namespace freshet::traffic {

/// Horizons beyond one step that are learned and calibrated together.
///
/// A series learns about them from probes: forecasts that it puts aside until their slot arrives, and
/// that therefore cannot have seen it. Every `stride` slots it makes one, taking the horizons in turn. As
/// `count` is odd, no two probes aim at the same slot.
struct HorizonBand {
  std::uint64_t stride;
  std::uint64_t first;  ///< In strides.
  std::uint64_t count;
  std::size_t first_cell;  ///< Where its probes lie among those of all bands.

  [[nodiscard]] constexpr std::size_t cells() const { return first + count - 1; }
  [[nodiscard]] constexpr std::int64_t farthest() const { return stride * cells(); }
  [[nodiscard]] constexpr double middle() const { return stride * (first + (count - 1) / 2.0); }

  /// Whether a probe is made at `slot`, and one may be waiting for it.
  [[nodiscard]] constexpr bool acts_at(std::uint64_t slot) const { return slot % stride == 0; }
  [[nodiscard]] constexpr std::int64_t horizon_at(std::uint64_t slot) const {
    return stride * (first + slot / stride % count);
  }
  [[nodiscard]] constexpr std::size_t cell_for(std::uint64_t slot) const {
    return first_cell + slot / stride % cells();
  }
};

/// 2–4, 5–9, 10–24, 25–49, 50–170, 184–644 and 710–1988 steps. Prime strides visit every time of day.
constexpr auto kBands = [] {
  std::array<HorizonBand, 7> bands{{{1, 2, 3, 0},
                                    {1, 5, 5, 0},
                                    {1, 10, 15, 0},
                                    {1, 25, 25, 0},
                                    {5, 10, 25, 0},
                                    {23, 8, 21, 0},
                                    {71, 10, 19, 0}}};
  for (std::size_t i = 1; i < bands.size(); ++i)
    bands[i].first_cell = bands[i - 1].first_cell + bands[i - 1].cells();
  return bands;
}();
/// Those that may send a probe at every slot.
constexpr std::size_t kNearBands = 4;
constexpr std::size_t kProbeCells = kBands.back().first_cell + kBands.back().cells();

constexpr std::size_t band_of(std::int64_t horizon) {
  std::size_t band = 0;
  while (band + 1 < kBands.size() && horizon > kBands[band].farthest()) ++band;
  return band;
}

/// The last band whose middle is not beyond `horizon`, or the first, and the share of the way to the next.
inline std::pair<std::size_t, double> between_bands(std::int64_t horizon) {
  const auto steps = static_cast<double>(horizon);
  std::size_t band = 0;
  while (band + 1 < kBands.size() && steps >= kBands[band + 1].middle()) ++band;
  const double middle = kBands[band].middle();
  if (band + 1 == kBands.size() || steps <= middle) return {band, 0};
  return {band, std::log(steps / middle) / std::log(kBands[band + 1].middle() / middle)};
}

/// Where a band keeps the probe that aims at a slot.
struct ProbePlace {
  std::size_t band;
  std::size_t cell;
};

/// Probes are most of the cost of a value, and a series that has had many needs fewer: fewest if it has no
/// regressions that `pay()`. Returns the first band that may send one. The period is prime.
template <class Pay>
std::size_t first_sending_band(std::uint64_t slot, std::uint64_t values, Pay pay) {
  constexpr std::uint64_t kValuesWhileYoung = 1500;
  constexpr std::uint64_t kValuesUntilMature = 3000;
  constexpr std::uint64_t kPeriod = 11;
  constexpr std::uint64_t kSendingSlots = 3;
  if (values < kValuesWhileYoung || slot % kPeriod == 0) return 0;
  if (slot % kPeriod >= kSendingSlots) return kBands.size();
  return values < kValuesUntilMature || pay() ? 0 : kNearBands;
}

/// Unrolled, so that `visit` divides by constants.
template <class Visit, std::size_t... Band>
void for_each_band(Visit visit, std::index_sequence<Band...> /*bands*/) {
  (visit(std::integral_constant<std::size_t, Band>()), ...);
}

/// Calls `visit(place)` for each probe that may have aimed at `slot`.
template <class Visit>
void for_each_arrival(std::int64_t slot, Visit visit) {
  const auto arrive = [&](auto band) {
    constexpr HorizonBand kBand = kBands[band];
    if (kBand.acts_at(slot)) visit(ProbePlace{band, kBand.cell_for(slot)});
  };
  for_each_band(arrive, std::make_index_sequence<kBands.size()>());
}

/// Calls `visit(place, horizon)` for each probe to be made at `slot`, from `first_band` on.
template <class Visit>
void for_each_departure(std::int64_t slot, std::size_t first_band, Visit visit) {
  const auto depart = [&](auto band) {
    constexpr HorizonBand kBand = kBands[band];
    if (band < first_band || !kBand.acts_at(slot)) return;
    const std::int64_t horizon = kBand.horizon_at(slot);
    visit(ProbePlace{band, kBand.cell_for(slot + horizon)}, horizon);
  };
  for_each_band(depart, std::make_index_sequence<kBands.size()>());
}

}  // namespace freshet::traffic

#pragma once

#include "online_models/core/layout.hpp"
#include "online_models/traffic/floats.hpp"

namespace freshet::traffic {

/// A series' departures from its normal, smoothed in several ways, each beside how far it usually strays.
/// Starts as zero bytes.
class Evidence {
 public:
  /// The departure over about 1, 4, 16 and 64 slots; the drift of the normal's own level; and the change
  /// from slot to slot over about 24, 100 and 6.
  enum Channel : std::uint8_t {
    kNow,
    kShort,
    kMedium,
    kLong,
    kLevelDrift,
    kRough,
    kLongRough,
    kShortRough,
    kChannels
  };
  using PerChannel = Floats<kChannels>;

  /// One slot's departure, in mean errors.
  struct Scores {
    float plain;
    float unexplained;  ///< The part of it that no candidate for the normal accounts for.
    float gaussian;     ///< As the Tail has it.
    FRESHET_FIELDS(Scores, plain, unexplained, gaussian)
  };

  void add(Scores scores, float drift) {
    constexpr float kOrdinaryChange = 1.5F;
    const float change = std::abs(scores.plain - newest_.plain);
    const float unexplained_change =
        std::min(change, std::abs(scores.unexplained) + std::abs(newest_.unexplained) + kOrdinaryChange);
    gaussian_change_ = std::abs(scores.gaussian - newest_.gaussian);
    const auto smooth = [](Stored& means, float level, float slow, float rough) {
      as_floats(means) += gains() * (PerChannel{level, level, level, level, slow, rough, rough, rough} +
                                     kTiny - as_floats(means));
    };
    smooth(plain_.now, scores.plain, drift, change);
    smooth(unexplained_, scores.unexplained, drift, unexplained_change);
    smooth(gaussian_.now, scores.gaussian, 0, gaussian_change_);
    newest_ = scores;
    change_ = change;
  }

  /// How far each channel is out, in its usual distances. Signed.
  [[nodiscard]] PerChannel departures() const { return distances() / usual_distances(); }
  /// How far each is out, over the furthest that it has been.
  [[nodiscard]] PerChannel novelties() const {
    constexpr float kMarginAbove = 1.44F;
    constexpr float kMarginBelow = 1.68F;
    const PerChannel out = distances();
    return out.abs() /
           ((out > 0).select(kMarginAbove * as_floats(highest_), kMarginBelow * as_floats(lowest_)) + kTiny);
  }
  /// How far each is out in standard deviations, were the noise Gaussian. `doubt` is the share of the
  /// channel's own spread that counts, where that is more than independent noise would give.
  [[nodiscard]] PerChannel significances(float doubt) const {
    constexpr float kDeviationsPerDistance = 1.25F;
    // Neighbouring changes share a value, and are skewed.
    const PerChannel widening{1, 0.92F, 1.1F, 1, 1, 1.4F, 1.65F, 1.6F};
    return (as_floats(gaussian_.now) - as_floats(gaussian_.centre)).abs() /
           (widening *
            independent_spreads().max(doubt * kDeviationsPerDistance * as_floats(gaussian_.distance)));
  }

  /// The newest change from slot to slot, over the usual one.
  [[nodiscard]] float roughness() const { return change_ / std::max(plain_.centre[kRough], 0.1F); }
  [[nodiscard]] float gaussian_roughness() const {
    return gaussian_change_ / std::max(gaussian_.centre[kRough], 0.1F);
  }

  /// For a slot in no incident.
  void calibrate(float gain, float count) {
    constexpr float kValuesToLag = 30;
    constexpr float kMostDistances = 6;
    constexpr float kFading = 0.0001F;
    constexpr float kFadingWhileYoung = 0.3F;
    const PerChannel most = kMostDistances * as_floats(plain_.distance).max(independent_spreads());
    plain_.calibrate(gain, most);
    gaussian_.calibrate(gain, PerChannel::Constant(1e3F));
    // A record lags, or a smoothed channel would push it along and never break it.
    PerChannel lags = count < kValuesToLag ? PerChannel::Ones() : gains();
    lags[kLevelDrift] = lags[kLongRough];
    const float kept = 1 - kFading - kFadingWhileYoung / count;
    const PerChannel out = as_floats(unexplained_) - as_floats(plain_.centre);
    as_floats(highest_) = kept * as_floats(highest_) + lags * (out - as_floats(highest_)).max(kTiny);
    as_floats(lowest_) = kept * as_floats(lowest_) + lags * (-out - as_floats(lowest_)).max(kTiny);
  }

  /// For a slot in an incident, the first of which `begins` it. A series that keeps having incidents needs
  /// larger ones, but the next outage must be seen as the first was.
  void widen_records(bool begins) {
    constexpr float kMostGrowthAbove = 1.09F;
    constexpr float kMostGrowthBelow = 0.1F;
    if (begins) {
      const PerChannel least = 5 * usual_distances();
      as_floats(most_highest_) = as_floats(highest_).max(least) * (1 + kMostGrowthAbove);
      as_floats(most_lowest_) = as_floats(lowest_).max(least) * (1 + kMostGrowthBelow);
    }
    const PerChannel out = as_floats(plain_.now) - as_floats(plain_.centre);
    as_floats(highest_) = as_floats(highest_).max(out.min(as_floats(most_highest_)));
    as_floats(lowest_) = as_floats(lowest_).max((-out).min(as_floats(most_lowest_)));
  }

  /// Forgets an incident's slots.
  void settle() {
    plain_.now = unexplained_ = plain_.centre;
    gaussian_.now = gaussian_.centre;
    newest_ = {};
  }

 private:
  using Stored = std::array<float, kChannels>;
  struct Track {
    void calibrate(float gain, const PerChannel& most) {
      const PerChannel out = (as_floats(now) - as_floats(centre)).min(most).max(-most);
      as_floats(centre) += gain * out;
      as_floats(distance) += gain * (out.abs() + kTiny - as_floats(distance));
    }

    Stored now;
    Stored centre;
    Stored distance;
    FRESHET_FIELDS(Track, now, centre, distance)
  };

  static PerChannel gains() { return {1, 0.4F, 0.12F, 0.03F, 1, 0.08F, 0.02F, 0.3F}; }
  /// What smoothing leaves of independent noise's standard deviation.
  static PerChannel independent_spreads() { return (gains() / (2 - gains())).sqrt(); }
  [[nodiscard]] PerChannel usual_distances() const {
    constexpr float kDistancePerDeviation = 0.8F;
    constexpr float kLeastDrift = 0.45F;
    PerChannel least = kDistancePerDeviation * independent_spreads();
    least[kLevelDrift] = kLeastDrift;
    return as_floats(plain_.distance).max(least);
  }
  [[nodiscard]] PerChannel distances() const {
    constexpr float kTimesUnexplained = 2.04F;
    const PerChannel plain = as_floats(plain_.now) - as_floats(plain_.centre);
    const PerChannel most = kTimesUnexplained * (as_floats(unexplained_) - as_floats(plain_.centre)).abs();
    return plain.min(most).max(-most);
  }

  Track plain_;
  Track gaussian_;
  Stored unexplained_;
  Stored highest_;
  Stored lowest_;
  Stored most_highest_;
  Stored most_lowest_;
  Scores newest_;
  float change_;
  float gaussian_change_;
  std::uint32_t padding_;

  FRESHET_FIELDS(Evidence, plain_, gaussian_, unexplained_, highest_, lowest_, most_highest_, most_lowest_,
                 newest_, change_, gaussian_change_, padding_)
};

}  // namespace freshet::traffic

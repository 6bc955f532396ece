#pragma once

#include "online_models/core/lists.hpp"
#include "online_models/traffic/time/deadlines.hpp"

namespace freshet::traffic {

/// Samples that came ahead of their time, and would have locked out those before them.
class WaitingSamples {
 public:
  static constexpr std::size_t kMostPerSeries = 256;

  struct Sample {
    std::int64_t ts_ms;
    double value;
    std::uint64_t values_before;  ///< How many its series had when it came.
    FRESHET_LAYOUT(Sample, 0, 641429, ts_ms, value, values_before)
  };

  [[nodiscard]] std::span<const Sample> of(Index index) const { return samples_.read(index); }

  void add(Index index, Sample sample) {
    const auto samples = of(index);
    samples_.insert(
        index, std::ranges::upper_bound(samples, sample.ts_ms, {}, &Sample::ts_ms) - samples.begin(), sample);
    deadlines_.bring_forward(index, sample.ts_ms);
  }

  /// The series' earliest, if it is no later than `through_ms`.
  std::optional<Sample> take(Index index, std::int64_t through_ms) {
    if (of(index).empty() || of(index).front().ts_ms > through_ms) return std::nullopt;
    const Sample sample = of(index).front();
    samples_.drop_first(index, 1);
    deadlines_.cancel(index);
    if (!of(index).empty()) deadlines_.bring_forward(index, of(index).front().ts_ms);
    return sample;
  }

  [[nodiscard]] bool due(std::int64_t now_ms) const { return deadlines_.due(now_ms); }
  /// A series for which one is `due`.
  [[nodiscard]] Index earliest() const { return deadlines_.earliest(); }

  void remove(Index index) {
    samples_.clear(index);
    deadlines_.cancel(index);
  }
  [[nodiscard]] std::size_t bytes() const { return samples_.bytes(); }
  void transfer(Archive& archive) { archive(samples_, deadlines_); }

 private:
  Lists<Sample> samples_;  // In order of time.
  Deadlines deadlines_;
};

}  // namespace freshet::traffic

// The first release had no normal. A series' own starts from the seasons of `auto`, and from its history.

#include "online_models/core/archive.hpp"
#include "online_models/traffic/forecasters.hpp"

namespace freshet::traffic {

void Normal::seed(double level, const UsualLevels& usual, std::span<ProfileBin> bins) {
  constexpr std::uint16_t kVisitsAssumed = 3;
  begin(level);
  count_ = 1;
  for (const Profile& profile : profiles_) {
    const auto own = profile.own(bins);
    for (std::size_t place = 0; place < own.size(); ++place) {
      const auto from = static_cast<double>(place);
      if (const auto found = usual(profile.length(), from / profile.bins(), (from + 1) / profile.bins()))
        own[place] = {static_cast<float>(*found - origin_), kVisitsAssumed, 0, 0};
    }
  }
}

void Baselines::seed(Index seat, double level, const Normal::UsualLevels& usual) {
  rows_.write(seat).normal.seed(level, usual, bins_.write(seat));
}

void Forecasters::seed_normal(Index index) {
  const Index seat = seat_of(index).value();
  Series series = series_.read(index);
  const Step step = series.grid.step();
  seats_.baselines.restart(seat, *settings_, step, series.scale);
  seats_.detectors.restart(seat);
  if (is_automatic())
    seats_.automatic.start_trends(seat, seasons_for(step, settings_->seasons), step, series.scale);
  const History values = history(index);
  if (values.size() == 0) return;
  Archive::require(series.oldest < values.size(), "a series' tables disagree in size");

  const std::size_t count = std::min(values.size(), kMostValuesLearnedAgain);
  // A shorter past is all in the history.
  if (is_automatic() && series.count > count) {
    seats_.baselines.seed(seat, to_scale(values.ago(count - 1).value, series.scale),
                          [&](double length, double from, double to) {
                            return seats_.automatic.usual_level(seat, length, from, to);
                          });
  }
  const std::int64_t newest_slot = series.slot;
  series.slot = -1;
  for (std::size_t age = count; age-- > 0;) {
    Observation seen = values.ago(age);
    const std::int64_t slot = age == 0 ? newest_slot : series.grid.nearest_slot(seen.ts_ms, settings_->zone);
    if (slot <= series.slot || (age > 0 && slot >= newest_slot)) continue;
    if (seatings_.read(index).ending == Ending::lasted) accept_in_seat(index, seat);
    series.slot = slot;
    series.believed_level = series.newest_level = to_scale(seen.value, series.scale);
    const AutoForecasters::Lesson lesson = monitor(index, seat, series, seen, false);
    if (is_automatic())
      seats_.automatic.learn_trend(seat, series.grid.position(slot, settings_->zone), lesson.for_trends);
  }
}

}  // namespace freshet::traffic

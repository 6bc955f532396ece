#include "online_models/traffic/normal/baselines.hpp"

#include "online_models/core/archive.hpp"

namespace freshet::traffic {

void Baselines::restart(Index seat, const Settings& settings, Step step, Scale scale) {
  clear(seat);
  Row& row = rows_.write(seat);
  row.step_ms = step.ms;
  row.level_before = -std::numeric_limits<double>::infinity();
  bins_.resize(seat,
               row.normal.restart(seasons_for(step, settings.seasons), step, scale, settings.zone.is_utc()));
  dates_.resize(seat, row.dates.restart(step));
  presences_.resize(seat, row.presence.restart(step));
}

void Baselines::copy(Index from, Index to) {
  rows_.copy(from, to);
  cycles_.copy(from, to);
  bins_.copy(from, to);
  dates_.copy(from, to);
  presences_.copy(from, to);
  named_.lists.copy(from, to);
}

void Baselines::clear(Index seat) {
  rows_.reach(seat);
  rows_.clear(seat);
  cycles_.reach(seat);
  cycles_.clear(seat);
  bins_.clear(seat);
  dates_.clear(seat);
  presences_.clear(seat);
  named_.lists.clear(seat);
}

Normal::Outline Baselines::outline(Index seat, Position position) const {
  const Row& row = rows_.read(seat);
  if (!row.normal.has_begun()) return {row.newest.lesson.level, row.newest.lesson.level};
  return row.normal.outline(position.wall_slot, bins_.read(seat));
}

Effects Baselines::effects(Index seat, const Moment& moment) const {
  return {moment.occasion
              ? named_.expect(seat, *moment.occasion, moment.wall_ms, normal(seat).noise()).depth
              : rows_.read(seat).dates.depth_on(floor_divide(moment.wall_ms, kDayMs), dates_.read(seat)),
          cycles_.read(seat).at(moment.position.slot)};
}

void Baselines::open(Index seat, const Moment& moment) {
  Row& row = rows_.write(seat);
  if (row.newest.is_noted != 0) learn_newest(seat, row);
  row.presence.note(moment.wall_ms, presences_.write(seat));

  Slot& slot = row.newest;
  slot = {};
  slot.slot = moment.position.slot;
  slot.wall_slot = moment.position.wall_slot;
  slot.wall_ms = moment.wall_ms;
  if (!row.normal.has_begun()) return;
  slot.ordinary = row.normal.expect(slot.wall_slot, moment.start_ms, bins_.read(seat));
  const Normal::Outline& ordinary = slot.ordinary.outline;
  const Effects own = effects(seat, moment);
  slot.offset = own.offset;
  slot.depth = own.depth;
  slot.shift = shift(seat, own, ordinary.level);

  const double size = row.normal.size_at(ordinary.level);
  // A date may not matter this time.
  double lowest = std::min(own.depth, 0.0F);
  double highest = std::max(own.depth, 0.0F);
  bool excused = false;
  if (moment.occasion) {
    slot.occasion = *moment.occasion;
    const NamedDepth named = named_.expect(seat, slot.occasion, slot.wall_ms, row.normal.noise());
    lowest = named.lowest;
    highest = named.highest;
    if (slot.occasion.all_day == 0) {  // Planned work may end early.
      lowest = std::min(lowest, 0.0);
      highest = std::max(highest, 0.0);
    }
    if (!named.known) {  // On a day of a new name, only a sudden outage is odd.
      constexpr double kAlmostAll = 0.6;
      constexpr double kAnyRise = 1e9;
      excused = slot.occasion.all_day == 0 || row.step_ms >= kDayMs || row.normal.is_linear();
      lowest = std::min(lowest, -kAlmostAll);
      highest = kAnyRise;
    }
  }
  const std::int64_t time_of_day_ms = slot.wall_ms - floor_divide(slot.wall_ms, kDayMs) * kDayMs;
  slot.expected = {.level = ordinary.level + slot.shift,
                   .lasting = ordinary.lasting + slot.shift,
                   .lowest = slot.ordinary.lowest + own.offset + lowest * size,
                   .highest = slot.ordinary.highest + own.offset + highest * size,
                   .drift = moment.occasion ? 0 : slot.ordinary.drift,
                   .size = size,
                   .seasonality = row.normal.seasonality(),
                   .hour = static_cast<std::uint8_t>(row.step_ms < kDayMs ? time_of_day_ms / kHourMs : 0),
                   .uncharted = slot.ordinary.uncharted != 0 || moment.occasion,
                   .is_named = moment.occasion.has_value(),
                   .excused = excused};
}

const Expected* Baselines::expected(Index seat) const {
  const Row& row = rows_.read(seat);
  return row.normal.has_begun() ? &row.newest.expected : nullptr;
}

double Baselines::without_effects(Index seat, double level) const {
  constexpr double kLeastFactor = 0.5;
  const Row& row = rows_.read(seat);
  const Slot& slot = row.newest;
  // What is left of a day that is nearly closed says little of an ordinary one.
  if (slot.depth == 0 || row.normal.is_linear() || 1 + slot.depth < kLeastFactor) return level - slot.shift;
  return (level - slot.offset - slot.depth * row.normal.size_at(0)) / (1 + slot.depth);
}

void Baselines::note(Index seat, double level, const Verdict& verdict, double forecast) {
  Slot& slot = rows_.write(seat).newest;
  slot.lesson = {.level = level - slot.shift,
                 .believed = verdict.believed - slot.shift,
                 .odd_side = static_cast<std::int16_t>(verdict.odd_side),
                 .silent = verdict.silent,
                 .incident_slots = verdict.incident_slots};
  slot.forecast = forecast;
  slot.disowned = static_cast<float>(verdict.disowned);
  slot.unsettles = verdict.unsettles ? 1 : 0;
  slot.is_noted = 1;
}

void Baselines::learn_newest(Index seat, Row& row) {
  const Slot& slot = row.newest;
  const Normal::Outline& ordinary = slot.ordinary.outline;
  if (slot.unsettles != 0) row.normal.settle(slot.lesson.level);
  if (slot.disowned > 0) row.normal.disown(slot.disowned);
  if (row.normal.has_begun()) {
    const double level = slot.lesson.level + slot.shift - slot.offset;
    // What rises from about nothing is no multiple of it.
    constexpr double kMostTimes = 10;
    const double least_size = row.normal.is_linear() ? 0 : std::abs(level) / kMostTimes;
    if (slot.expected.is_named != 0) {
      if (slot.lesson.odd_side == 0 || slot.lesson.silent == 0)
        named_.learn(seat, slot.occasion, slot.wall_ms,
                     {level, ordinary.level, std::max(slot.expected.size, least_size),
                      row.normal.is_linear() ? Scale::linear : Scale::root});
      return;
    }
    // A running total owes nothing to dates or cycles.
    if (level < std::exchange(row.level_before, level)) row.has_fallen = 1;
    if (row.has_fallen == 0)
      return row.normal.learn(slot.wall_slot, slot.ordinary, slot.lesson, bins_.write(seat));
    // At daily steps the method knows best. Within a day it has followed the effect by the second slot.
    const double reference = row.step_ms < kDayMs ? ordinary.lasting : slot.forecast;
    // An incident of several days is no date's doing.
    if (slot.lesson.incident_slots * row.step_ms <= (row.step_ms < kDayMs ? kDayMs : 3 * kDayMs))
      row.dates.learn(floor_divide(slot.wall_ms, kDayMs), level - reference,
                      std::max(row.normal.size_at(reference), least_size), dates_.write(seat));
    if (slot.lesson.incident_slots == 0) {
      const double residual = slot.lesson.level + slot.offset - row.normal.seasonal_part(slot.ordinary);
      cycles_.write(seat).learn(slot.slot, static_cast<float>(residual), row.normal);
    }
  }
  row.normal.learn(slot.wall_slot, slot.ordinary, slot.lesson, bins_.write(seat));
}

void Baselines::accept(Index seat, double level, double expected) {
  Row& row = rows_.write(seat);
  // What is uncharted has been learned as it came.
  if (row.newest.ordinary.uncharted == 0) row.normal.accept(level, expected, bins_.write(seat));
  row.normal.settle(row.newest.lesson.level);
  row.newest.is_noted = 0;
}

std::size_t Baselines::bytes(std::size_t seats) const {
  return seats * (sizeof(Row) + sizeof(Cycle)) + bins_.bytes() + dates_.bytes() + presences_.bytes() +
         named_.lists.bytes();
}

bool Baselines::is_consistent(Index seat) const {
  if (seat >= std::min(rows_.size(), cycles_.size())) return false;
  const Row& row = rows_.read(seat);
  return row.normal.bins() == bins_.size(seat) && row.dates.size() == dates_.size(seat) &&
         row.presence.bins() == presences_.size(seat);
}

void Baselines::transfer(Archive& archive) {
  archive.section("baselines", 1);
  archive(rows_, cycles_, bins_, dates_, presences_, named_.lists);
}

}  // namespace freshet::traffic

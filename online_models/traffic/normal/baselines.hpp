#pragma once

#include "online_models/traffic/calendar/date_effects.hpp"
#include "online_models/traffic/calendar/named_effects.hpp"
#include "online_models/traffic/calendar/presence.hpp"
#include "online_models/traffic/incidents/detector.hpp"
#include "online_models/traffic/normal/cycle.hpp"
#include "online_models/traffic/settings.hpp"

namespace freshet::traffic {

/// When a slot is, in every way that matters to what it holds.
struct Moment {
  Position position;
  std::int64_t start_ms;
  std::int64_t wall_ms;
  std::optional<Occasion> occasion;
};

/// How a slot differs from an ordinary one.
struct Effects {
  float depth;   ///< Of its name or its date, in multiples of the Normal's `size_at`.
  float offset;  ///< Of the series' Cycle.
};

/// What is normal for each seat: its Normal, with the effects of names, dates and its own Cycle on top.
///
/// For each slot call `open`, and then `note`, again for each correction. It is learned at the next `open`.
class Baselines {
 public:
  void restart(Index seat, const Settings& settings, Step step, Scale scale);
  void copy(Index from, Index to);
  void clear(Index seat);
  void prefetch(Index seat) const { prefetch_object(rows_.read(seat)); }

  [[nodiscard]] const Normal& normal(Index seat) const { return rows_.read(seat).normal; }
  /// On an ordinary day.
  [[nodiscard]] Normal::Outline outline(Index seat, Position position) const;
  [[nodiscard]] Effects effects(Index seat, const Moment& moment) const;
  /// What `effects` add to an ordinary level.
  [[nodiscard]] double shift(Index seat, Effects effects, double ordinary) const {
    return effects.offset + (effects.depth == 0 ? 0 : effects.depth * normal(seat).size_at(ordinary));
  }
  [[nodiscard]] bool ever_closes(Index seat) const { return rows_.read(seat).presence.ever_closes(); }
  [[nodiscard]] bool is_closed(Index seat, std::int64_t wall_ms) const {
    return rows_.read(seat).presence.is_closed(wall_ms, presences_.read(seat));
  }
  [[nodiscard]] double cycle_length(Index seat) const { return cycles_.read(seat).length(); }
  [[nodiscard]] const NamedEffects& named() const { return named_; }

  void open(Index seat, const Moment& moment);
  /// Of the newest slot. Nothing at a series' first.
  [[nodiscard]] const Expected* expected(Index seat) const;
  /// What a level of the newest slot would have been on an ordinary day.
  [[nodiscard]] double without_effects(Index seat, double level) const;
  /// `forecast` is the method's own for an ordinary day.
  void note(Index seat, double level, const Verdict& verdict, double forecast);
  /// Takes a lasting change, in which the series has been at `level` where `expected` was normal.
  void accept(Index seat, double level, double expected);

  [[nodiscard]] std::size_t bytes(std::size_t seats) const;
  [[nodiscard]] bool is_consistent(Index seat) const;
  void transfer(Archive& archive);

  /// In migrations/.
  void seed(Index seat, double level, const Normal::UsualLevels& usual);

 private:
  struct Slot {
    std::int64_t slot;
    std::int64_t wall_slot;
    std::int64_t wall_ms;
    Occasion occasion;
    Normal::Expectation ordinary;
    Expected expected;
    double shift;
    double forecast;
    Normal::Lesson lesson;
    float depth;
    float offset;
    float disowned;
    std::uint16_t unsettles;
    std::uint16_t is_noted;
    FRESHET_FIELDS(Slot, slot, wall_slot, wall_ms, occasion, ordinary, expected, shift, forecast, lesson,
                   depth, offset, disowned, unsettles, is_noted)
  };
  struct Row {
    Normal normal;
    DateEffects dates;
    Presence presence;
    Slot newest;
    std::int64_t step_ms;
    double level_before;
    std::uint64_t has_fallen;
    FRESHET_LAYOUT(Row, 0, 270083, normal, dates, presence, newest, step_ms, level_before, has_fallen)
  };

  void learn_newest(Index seat, Row& row);

  Rows<Row> rows_;
  Rows<Cycle> cycles_;
  Lists<ProfileBin> bins_;
  Lists<DateEffect> dates_;
  Lists<std::uint8_t> presences_;
  NamedEffects named_;
};

}  // namespace freshet::traffic

#pragma once

#include "online_models/core/archive.hpp"
#include "online_models/core/lists.hpp"
#include "online_models/traffic/incidents/detector.hpp"

namespace freshet::traffic {

/// Each seat's Detector, whose newest slot stays open to correction, and the incidents that it has closed.
class Detectors {
 public:
  static constexpr std::size_t kPastIncidents = 32;

  /// Keeps the past incidents, and closes an open one.
  void restart(Index seat) {
    rows_.reach(seat);
    if (const Incident* newest = rows_.read(seat).now.incident()) {
      Incident closed = *newest;
      if (closed.is_open()) closed.state = Incident::State::accepted;
      file(seat, closed);
    }
    rows_.clear(seat);
  }
  void copy(Index from, Index to) {
    rows_.copy(from, to);
    past_.copy(from, to);
  }
  void clear(Index seat) {
    rows_.reach(seat);
    rows_.clear(seat);
    past_.clear(seat);
  }

  void prefetch(Index seat) const { prefetch_object(read(seat)); }
  [[nodiscard]] const Detector& read(Index seat) const { return rows_.read(seat).now; }
  /// The detector as it was before the newest slot, or before a new one.
  Detector& begin(Index seat, bool corrects) {
    Row& row = rows_.write(seat);
    if (corrects) return row.now = row.before_newest;
    if (const Incident* newest = row.now.incident(); newest != nullptr && !newest->is_open())
      file(seat, *newest);
    row.before_newest = row.now;
    return row.now;
  }
  Detector& write(Index seat) { return rows_.write(seat).now; }
  /// Puts the newest slot's verdict past correction.
  void seal(Index seat) {
    Row& row = rows_.write(seat);
    if (const Incident* newest = row.now.incident()) file(seat, *newest);
    row.now.dismiss();
    row.before_newest = row.now;
  }

  /// Newest first, until `visit(incident)` returns false.
  template <class Visit>
  void visit_incidents(Index seat, Visit visit) const {
    const Incident* newest = read(seat).incident();
    if (newest != nullptr && !visit(*newest)) return;
    const auto past = newest != nullptr ? before(seat, newest->start_ms) : past_.read(seat);
    for (auto incident = past.rbegin(); incident != past.rend() && visit(*incident);) ++incident;
  }

  [[nodiscard]] std::size_t bytes(std::size_t seats) const { return seats * sizeof(Row) + past_.bytes(); }
  [[nodiscard]] bool is_consistent(Index seat) const { return seat < rows_.size(); }
  void transfer(Archive& archive) {
    archive.section("detectors", 1);
    archive(rows_, past_);
  }

 private:
  struct Row {
    Detector now;
    Detector before_newest;
    FRESHET_LAYOUT(Row, 0, 176239, now, before_newest)
  };

  [[nodiscard]] std::span<const Incident> before(Index seat, std::int64_t start_ms) const {
    const auto past = past_.read(seat);
    return {past.begin(), std::ranges::lower_bound(past, start_ms, {}, &Incident::start_ms)};
  }
  void file(Index seat, const Incident& incident) {
    // A history that is learned again may show it again.
    past_.resize(seat, before(seat, incident.start_ms).size());
    if (past_.size(seat) == kPastIncidents) past_.drop_first(seat, 1);
    past_.push_back(seat, incident);
  }

  Rows<Row> rows_;
  Lists<Incident> past_;
};

}  // namespace freshet::traffic

#pragma once

#include <algorithm>
#include <limits>
#include <utility>

#include "online_models/core/lists.hpp"

namespace freshet::traffic {

/// Most numbers published are a whole number of these.
constexpr double kThousandths = 1000;

/// A forecast with its interval.
struct Point {
  double value = std::numeric_limits<double>::quiet_NaN();  ///< NaN if nothing could be said.
  double lower = value;
  double upper = value;
  FRESHET_FIELDS(Point, value, lower, upper)
};

/// A value beside what was forecast for it.
struct Observation {
  /// With nothing said of it yet.
  static Observation of(std::int64_t ts_ms, double value) { return {ts_ms, 0, 0, value, {}, Point().value}; }
  static Migration migration_from(std::uint32_t layout);

  std::int64_t ts_ms : 62;
  std::uint64_t anomaly : 1;
  std::uint64_t in_incident : 1;
  double value;
  Point expected;
  double normal;
  FRESHET_BIT_LAYOUT(Observation, 1, 549729, ts_ms, anomaly, in_incident, value, expected, normal)
};

/// One series' latest observations: a ring whose oldest entry lies at `oldest`.
class History {
 public:
  History(std::span<const Observation> ring, std::uint32_t oldest) : ring_(ring), oldest_(oldest) {}

  [[nodiscard]] std::size_t size() const { return ring_.size(); }
  /// 0 is the newest.
  [[nodiscard]] const Observation& ago(std::size_t age) const { return ring_[place(age, size(), oldest_)]; }

  static std::size_t place(std::size_t age, std::size_t size, std::uint32_t oldest) {
    return age < oldest ? oldest - 1 - age : size + oldest - 1 - age;
  }

  /// Turns the ring of `index` so that its oldest entry comes first.
  static std::span<Observation> straighten(Lists<Observation>& rings, Index index, std::uint32_t& oldest) {
    const auto ring = rings.write(index);
    std::ranges::rotate(ring, ring.begin() + std::exchange(oldest, 0));
    return ring;
  }

  /// Makes room for a new observation in the ring of `index`, which grows or shrinks to `capacity`.
  static std::span<Observation> extend(Lists<Observation>& rings, Index index, std::uint32_t& oldest,
                                       std::size_t capacity) {
    const auto ring = rings.write(index);
    if (ring.size() == capacity) {
      oldest = oldest + 1 == capacity ? 0 : oldest + 1;
      return ring;
    }
    const std::size_t kept = std::min(ring.size(), capacity - 1);
    if (!ring.empty()) std::ranges::rotate(ring, ring.begin() + (oldest + ring.size() - kept) % ring.size());
    oldest = 0;
    return rings.resize(index, kept + 1);
  }

 private:
  std::span<const Observation> ring_;
  std::uint32_t oldest_;
};

}  // namespace freshet::traffic

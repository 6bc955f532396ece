#include "online_models/traffic/time/zone.hpp"

#include <cctype>

#include "common/zone.hpp"

namespace freshet::traffic {

std::optional<Zone> Zone::named(const std::string& name) {
  Zone zone;
  if (name == "UTC") return zone;
  // Every instance must compute the same state, and a name such as "localtime" differs between machines.
  if (std::islower(static_cast<unsigned char>(name[0])) != 0) return std::nullopt;
  zone.zone_ = load_zone(name);
  return zone.zone_ ? std::optional(zone) : std::nullopt;
}

std::int64_t Zone::look_up(std::int64_t ts_ms) const {
  const cctz::time_point<cctz::seconds> moment(cctz::seconds(floor_divide(ts_ms, kSecondMs)));
  return zone_->lookup(moment).offset * kSecondMs;
}

std::int64_t Zone::moment_of(std::int64_t wall_ms) const {
  if (!zone_) return wall_ms;
  const std::int64_t seconds = floor_divide(wall_ms, kSecondMs);
  const auto moment = cctz::convert(cctz::civil_second() + seconds, *zone_);
  return wall_ms + (moment.time_since_epoch().count() - seconds) * kSecondMs;
}

}  // namespace freshet::traffic

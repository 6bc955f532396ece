#include "online_models/traffic/time/zone.hpp"

#include <algorithm>
#include <cctype>

namespace freshet::traffic {

std::optional<Zone> Zone::named(const std::string& name) {
  Zone zone;
  if (name == "UTC") return zone;
  // cctz would also take a file's path, or "localtime", which differs from one instance to the next.
  const bool is_name = !name.empty() && std::isupper(static_cast<unsigned char>(name[0])) != 0 &&
                       name.find('.') == std::string::npos;
  if (!is_name || !cctz::load_time_zone(name, &zone.zone_.emplace())) return std::nullopt;
  return zone;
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

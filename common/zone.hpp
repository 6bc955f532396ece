#pragma once

#include <cctz/time_zone.h>

#include <cctype>
#include <optional>
#include <string>

namespace freshet {

/// The zone with a name such as "Europe/Berlin", if the system knows it.
inline std::optional<cctz::time_zone> load_zone(const std::string& name) {
  // cctz would also take the path of a file.
  const bool is_name =
      std::isalpha(static_cast<unsigned char>(name[0])) != 0 && name.find('.') == std::string::npos;
  cctz::time_zone zone;
  return is_name && cctz::load_time_zone(name, &zone) ? std::optional(zone) : std::nullopt;
}

}  // namespace freshet

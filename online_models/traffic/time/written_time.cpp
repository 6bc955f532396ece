#include "online_models/traffic/time/written_time.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "online_models/core/request.hpp"

namespace freshet::traffic {

WrittenTime WrittenTime::read(const std::string& text, std::string_view field, const Zone& zone) {
  // From 1973 to 9999, so that neither seconds nor a date without hyphens is taken for milliseconds.
  constexpr std::int64_t kLeastMs = 100'000'000'000;
  constexpr std::int64_t kMostMs = 253'402'300'799'999;
  std::int64_t ms = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, ms).ptr == end && ms >= kLeastMs && ms <= kMostMs)
    return {ms, ms, true};

  const auto reads_as = [&](const std::string& format) {
    cctz::time_point<std::chrono::milliseconds> time;
    const bool read = cctz::parse(format, text, cctz::utc_time_zone(), &time);
    ms = time.time_since_epoch().count();
    return read;
  };
  if (reads_as("%E4Y-%m-%d")) return {zone.moment_of(ms), zone.moment_of(ms + kDayMs)};
  for (const std::string time : {"T%H:%M:%E*S", "T%H:%M", " %H:%M:%E*S", " %H:%M"}) {
    if (reads_as("%E4Y-%m-%d" + time + "%Ez")) return {ms, ms, true};
    if (reads_as("%E4Y-%m-%d" + time)) return {zone.moment_of(ms), zone.moment_of(ms)};
  }
  throw BadRequest(
      fmt::format("'{}' is '{}'; expected a day such as 2026-12-25, a time such as 2026-12-25T02:00:00Z, or "
                  "Unix milliseconds",
                  field, text));
}

}  // namespace freshet::traffic

#pragma once

#include <fmt/format.h>

#include <cmath>

#include "stream/input/decoder.hpp"

/// Shapes like those of the three kinds, and readings in a form that is easy to compare.
namespace freshet::stream::testing {

inline const EventShape kRating{
    {"user", {"userid"}}, {"item", {"itemid", "movieid", "title"}}, {"rating", {"stars"}}};
inline const EventShape kTraffic{{"series", {}, true}, {}, {"value", {"y", "visits"}, true}};
inline const EventShape kPlay{{"user", {"userid"}}, {"item", {"track"}}, {}};
/// With an extra of each type. `session` is also a usual name of the user.
inline const EventShape kListen{{"user", {"userid", "session"}},
                                {"item", {"track"}},
                                {},
                                {{"session", ExtraType::text, {"sessionid", "visit"}},
                                 {"ms_played", ExtraType::number, {"duration"}},
                                 {"skipped", ExtraType::flag}}};

/// 2024-03-01T09:30:00Z
constexpr std::int64_t kMorningMs = 1'709'285'400'000;
constexpr std::int64_t kNowMs = 1'800'000'000'000;

/// Equal to any text that holds it.
struct Mentions {
  std::string_view part;
  explicit Mentions(std::string_view words) : part(words) {}
  bool operator==(const std::string& text) const { return text.find(part) != std::string::npos; }
};

/// "key|item|value|time|event id|position=extra" without the parts that are absent, with the time in seconds
/// after kMorningMs or as "now"; or else "cause: reason" or "skipped cause".
inline std::string summary(const Reading& reading) {
  if (reading.verdict == Reading::Verdict::skipped) return fmt::format("skipped {}", reading.cause);
  if (reading.verdict == Reading::Verdict::rejected)
    return fmt::format("{}: {}", reading.cause, reading.reason);
  std::string text(reading.key);
  if (!reading.item.empty()) text += fmt::format("|{}", reading.item);
  if (!std::isnan(reading.value)) text += fmt::format("|{}", reading.value);
  text += reading.ts_ms == kNowMs
              ? "|now"
              : fmt::format("|{}", static_cast<double>(reading.ts_ms - kMorningMs) / 1000);
  if (!reading.event_id.empty()) text += fmt::format("|{}", reading.event_id);
  std::size_t position = 0;
  ExtraValue extra;
  for (std::string_view bytes = reading.extras; extras_codec::take_entry(bytes, position, extra);)
    std::visit([&](auto value) { text += fmt::format("|{}={}", position, value); }, extra);
  return text;
}

inline std::string decoded(std::string_view json, const EventShape& shape = kRating,
                           const InputSettings& settings = {}) {
  return summary(Decoder(shape, settings).decode({.value = json, .timestamp_ms = kNowMs}));
}

inline Source source(std::string_view spelling) { return Source::parse(spelling).value(); }

inline InputSettings mapping(std::size_t field, Mapping sources, InputSettings settings = {}) {
  settings.fields[field] = std::move(sources);
  return settings;
}

inline InputSettings mapping(std::size_t field, std::string_view spelling, InputSettings settings = {}) {
  return mapping(field, mapping_to(source(spelling)), std::move(settings));
}

}  // namespace freshet::stream::testing

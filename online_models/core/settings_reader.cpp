#include "online_models/core/settings_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

namespace freshet {
namespace {

using Units = std::map<std::string_view, double>;

std::optional<std::int64_t> parse_quantity(std::string_view text, const Units& units) {
  double amount = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), amount);
  std::string_view unit = text.substr(static_cast<std::size_t>(end - text.data()));
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  const auto scale = units.find(unit);
  if (error != std::errc() || scale == units.end()) return std::nullopt;
  const double total = amount * scale->second;
  return total >= 0 && total < 0x1p62 ? std::optional(std::llround(total)) : std::nullopt;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replace = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replace, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

double without_negative_zero(double number) { return number == 0 ? 0 : number; }

}  // namespace

std::optional<std::int64_t> parse_duration_ms(std::string_view text) {
  static const Units units{{"ms", 1},   {"s", 1e3},   {"m", 6e4},   {"min", 6e4},
                           {"h", 36e5}, {"d", 864e5}, {"w", 6048e5}};
  return parse_quantity(text, units);
}

std::string duration_text(std::int64_t ms) {
  if (ms == 0) return "0s";
  for (const auto& [unit_ms, unit] :
       {std::pair{604'800'000, "w"}, {86'400'000, "d"}, {3'600'000, "h"}, {60'000, "m"}, {1000, "s"}}) {
    if (ms % unit_ms == 0) return std::to_string(ms / unit_ms) + unit;
  }
  return std::to_string(ms) + "ms";
}

std::string suggestion(std::string_view unknown, const std::vector<std::string>& known) {
  constexpr std::size_t kLongestName = 64;
  if (known.empty()) return "";
  const auto distance = [&](const std::string& name) {
    return edit_distance(unknown.substr(0, kLongestName), name);
  };
  const auto nearest = std::ranges::min(known, {}, distance);
  if (distance(nearest) <= std::max<std::size_t>(2, nearest.size() / 3)) {
    return fmt::format("; did you mean '{}'?", nearest);
  }
  return fmt::format("; known: {}", fmt::join(known, ", "));
}

SettingsReader::SettingsReader(const Json& object, std::string path)
    : resolved_(std::make_unique<Json>(object.is_null() ? Json::object() : object)),
      meanings_(std::make_unique<Json>(*resolved_)),
      path_(std::move(path)) {
  if (!resolved_->is_object()) {
    throw SettingsError(fmt::format("{}: expected an object, got {}", path_.empty() ? "settings" : path_,
                                    object.type_name()));
  }
}

SettingsReader::SettingsReader(SettingsReader&&) noexcept = default;
SettingsReader::~SettingsReader() = default;

const Json& SettingsReader::value(std::string_view key, const Json& fallback) {
  if (std::ranges::find(known_, key) == known_.end()) known_.emplace_back(key);
  Json& stored = (*resolved_)[std::string(key)];
  if (stored.is_null()) stored = fallback;
  meanings_->emplace(key, stored);
  return stored;
}

void SettingsReader::mean(std::string_view key, const Json& canonical) {
  (*meanings_)[std::string(key)] = canonical;
}

template <class Value>
Value SettingsReader::meant(std::string_view key, Value canonical) {
  mean(key, canonical);
  return canonical;
}

std::int64_t SettingsReader::integer(std::string_view key, std::int64_t fallback, std::int64_t least,
                                     std::int64_t most) {
  const Json& given = value(key, fallback);
  const double amount = given.is_number() ? given.get<double>() : NAN;
  if (amount != std::floor(amount) || std::abs(amount) >= 0x1p63 || given.get<std::int64_t>() < least ||
      given.get<std::int64_t>() > most) {
    expected(key, fmt::format("a whole number from {} to {}", least, most));
  }
  return meant(key, given.get<std::int64_t>());
}

double SettingsReader::number(std::string_view key, double fallback, double least, double most) {
  const Json& given = value(key, fallback);
  if (!given.is_number() || given < least || given > most) {
    expected(key, fmt::format("a number from {} to {}", least, most));
  }
  mean(key, without_negative_zero(given.get<double>()));
  return given.get<double>();
}

bool SettingsReader::flag(std::string_view key, bool fallback) {
  const Json& given = value(key, fallback);
  if (!given.is_boolean()) expected(key, "true or false");
  return meant(key, given.get<bool>());
}

std::string SettingsReader::text(std::string_view key, std::string_view fallback) {
  const Json& given = value(key, fallback);
  if (given.is_number()) return meant(key, given.dump());
  if (!given.is_string()) expected(key, "a text");
  return meant(key, given.get<std::string>());
}

std::size_t SettingsReader::choice(std::string_view key, const std::vector<std::string>& choices) {
  const std::string chosen = text(key, choices.front());
  const auto found = std::ranges::find(choices, chosen);
  if (found == choices.end())
    fail(key, fmt::format("'{}' is not a choice{}", chosen, suggestion(chosen, choices)));
  return static_cast<std::size_t>(found - choices.begin());
}

std::int64_t SettingsReader::duration_ms(std::string_view key, std::string_view fallback,
                                         std::string_view least, std::string_view most) {
  const auto duration = parse_duration_ms(text(key, fallback));
  if (!duration || duration < parse_duration_ms(least) || duration > parse_duration_ms(most)) {
    expected(key, fmt::format("a duration from {} to {}, with a unit (ms, s, m, h, d, w)", least, most));
  }
  mean(key, duration_text(*duration));
  return *duration;
}

std::uint64_t SettingsReader::bytes(std::string_view key, std::uint64_t fallback, std::uint64_t least) {
  static const Units units{{"", 1},         {"B", 1},        {"kB", 1e3},    {"KB", 1e3},
                           {"MB", 1e6},     {"GB", 1e9},     {"TB", 1e12},   {"KiB", 0x1p10},
                           {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
  const auto size = parse_quantity(text(key, std::to_string(fallback)), units);
  if (!size || static_cast<std::uint64_t>(*size) < least) {
    expected(key, fmt::format(R"(a size such as "500MB" or "2GiB", of at least {} bytes)", least));
  }
  return meant(key, static_cast<std::uint64_t>(*size));
}

std::vector<std::string> SettingsReader::texts(std::string_view key,
                                               const std::vector<std::string>& fallback) {
  const Json& given = value(key, fallback);
  if (given.is_object() || !std::ranges::all_of(given, &Json::is_string)) expected(key, "a list of texts");
  return meant(key, std::vector<std::string>(given.begin(), given.end()));
}

std::vector<double> SettingsReader::numbers(std::string_view key, const std::vector<double>& fallback) {
  const Json& given = value(key, fallback);
  if (given.is_object() || !std::ranges::all_of(given, &Json::is_number)) expected(key, "a list of numbers");
  std::vector<double> canonical(given.begin(), given.end());
  std::ranges::transform(canonical, canonical.begin(), without_negative_zero);
  mean(key, canonical);
  return {given.begin(), given.end()};
}

const Json& SettingsReader::any(std::string_view key) { return value(key, nullptr); }

bool SettingsReader::has(std::string_view key) const {
  const auto found = resolved_->find(key);
  return found != resolved_->end() && !found->is_null();
}

std::string SettingsReader::path_of(std::string_view key) const {
  return fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", key);
}

void SettingsReader::fail(std::string_view key, std::string_view problem) const {
  throw SettingsError(fmt::format("{}: {}", path_of(key), problem));
}

void SettingsReader::expected(std::string_view key, std::string_view what) const {
  fail(key, fmt::format("expected {}, got {}", what,
                        resolved_->at(key).dump(-1, ' ', false, Json::error_handler_t::replace)));
}

void SettingsReader::fix(const std::vector<std::string>& keys) {
  fixed_.insert(fixed_.end(), keys.begin(), keys.end());
}

void SettingsReader::finish() const {
  for (const auto& entry : resolved_->items()) {
    if (std::ranges::find(known_, entry.key()) == known_.end()) {
      fail(entry.key(), "unknown setting" + suggestion(entry.key(), known_));
    }
  }
}

}  // namespace freshet

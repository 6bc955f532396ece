#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "online_models/core/json.hpp"

namespace freshet {

/// The message names the setting and what it takes.
struct SettingsError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// "500ms", "30s", "5m", "1h", "7d" or "2w" in milliseconds.
std::optional<std::int64_t> parse_duration_ms(std::string_view text);
/// The reverse, in the largest unit that leaves a whole number.
std::string duration_text(std::int64_t ms);

/// "; did you mean 'x'?" for a near miss, and otherwise the list of known names.
std::string suggestion(std::string_view unknown, const std::vector<std::string>& known);

/// Reads one JSON object of settings. Each getter declares a key with its default and its range, and throws
/// SettingsError for a value that does not fit. `finish` then refuses any key that nobody asked for.
class SettingsReader {
 public:
  /// `path` is where the object lies, such as "models.ratings".
  SettingsReader(const Json& object, std::string path);
  SettingsReader(SettingsReader&&) noexcept;
  ~SettingsReader();

  std::int64_t integer(std::string_view key, std::int64_t fallback, std::int64_t least, std::int64_t most);
  double number(std::string_view key, double fallback, double least, double most);
  bool flag(std::string_view key, bool fallback);
  std::string text(std::string_view key, std::string_view fallback);
  /// The position in `choices`, whose first is the default.
  std::size_t choice(std::string_view key, const std::vector<std::string>& choices);
  std::int64_t duration_ms(std::string_view key, std::string_view fallback, std::string_view least,
                           std::string_view most);
  /// A number of bytes, or a text such as "500MB" or "2GiB".
  std::uint64_t bytes(std::string_view key, std::uint64_t fallback, std::uint64_t least);
  /// A lone value counts as a list of one.
  std::vector<std::string> texts(std::string_view key, const std::vector<std::string>& fallback);
  std::vector<double> numbers(std::string_view key, const std::vector<double>& fallback);
  /// Any value, or null, for the caller to check.
  const Json& any(std::string_view key);

  [[nodiscard]] bool has(std::string_view key) const;
  [[nodiscard]] std::string path_of(std::string_view key) const;
  [[noreturn]] void fail(std::string_view key, std::string_view problem) const;

  /// Declares that learned state cannot take a change of these keys.
  void fix(const std::vector<std::string>& keys);
  [[nodiscard]] const std::vector<std::string>& fixed_keys() const { return fixed_; }

  void finish() const;
  /// The object with every default filled in, which reads back the same.
  [[nodiscard]] const Json& resolved() const { return *resolved_; }
  /// The same with each value in its one canonical spelling, so that "60s" and "1m" give equal objects.
  [[nodiscard]] const Json& meanings() const { return *meanings_; }
  /// Gives the canonical spelling of a value that the caller has read and interpreted. It must read back the
  /// same.
  void mean(std::string_view key, const Json& canonical);

 private:
  const Json& value(std::string_view key, const Json& fallback);
  template <class Value>
  Value meant(std::string_view key, Value canonical);
  [[noreturn]] void expected(std::string_view key, std::string_view what) const;

  std::unique_ptr<Json> resolved_;
  std::unique_ptr<Json> meanings_;
  std::string path_;
  std::vector<std::string> known_;
  std::vector<std::string> fixed_;
};

}  // namespace freshet

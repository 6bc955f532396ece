#pragma once

#include <array>
#include <optional>
#include <string>
#include <tl/expected.hpp>
#include <vector>

#include "stream/input/reading.hpp"

namespace freshet::stream {

/// Where a value is taken from.
struct Source {
  enum class From { name, pointer, key, timestamp, header, constant };
  From from = From::name;
  std::string spelling;  ///< As in the settings, such as "/a/b" or "@header.id"; or the constant itself.

  /// Reads a name, a JSON Pointer, "@key", "@timestamp" or "@header.NAME", or says what is wrong with it.
  static tl::expected<Source, std::string> parse(std::string_view spelling);
  /// The column or top-level member called `name`, whatever it starts with.
  static Source named(std::string_view name);

  [[nodiscard]] bool in_body() const { return from == From::name || from == From::pointer; }
  /// The header's name, or the column that this stands for in a table.
  [[nodiscard]] std::string plain_name() const;
};

/// One source, or several that are joined into one text if all are present.
struct Join {
  std::vector<Source> parts;
  std::string separator{};
};

/// The first that is present counts. If there is none to try, the field is not looked for.
using Mapping = std::vector<Join>;

inline Mapping mapping_to(Source source) { return {Join{{std::move(source)}}}; }

struct Condition {
  Source source;
  std::vector<std::string> values{};  ///< Any of these, compared as text.
  bool or_absent = false;
  bool negated = false;
};

/// A model's `input` block. The defaults read the canonical form and the usual names.
struct InputSettings {
  /// strptime style, or s, ms, us, ns, excel, day_first or month_first. Empty to tell by looking.
  std::string time_format{};
  std::string time_zone = "UTC";
  std::string encoding = "UTF-8";
  std::vector<Condition> where{};
  std::array<std::optional<Mapping>, kMaxFields> fields{};  ///< Unset ones go by their usual names.
  char decimal_mark = 0;                                    ///< '.', ',' or 0 if it is not known.
  std::string delimiter{};                                  ///< Empty to tell by looking.
  std::vector<std::string> columns{};                       ///< For a table without a header.

  /// Every source that `where` and `fields` mention.
  [[nodiscard]] std::vector<Source> sources() const;
};

}  // namespace freshet::stream

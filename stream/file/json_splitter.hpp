#pragma once

#include "stream/file/text_window.hpp"

namespace freshet::stream {

/// Whether a file that starts like this holds JSON rather than a table.
bool starts_like_json(std::string_view head);

/// Cuts a text into JSON values without parsing them: one a line, spread over lines, or in an array.
/// A broken line takes no other with it. Throws InputError.
class JsonSplitter {
 public:
  explicit JsonSplitter(TextWindow& window) : window_(window) {}

  /// Moves to the next value, if there is one.
  bool next();
  [[nodiscard]] std::string_view value() const { return value_; }
  [[nodiscard]] std::int64_t line() const { return line_; }

 private:
  bool skip_to_value();
  /// These give the length of the value that `text` starts with, or npos.
  [[nodiscard]] static std::size_t whole_line(std::string_view text);
  [[nodiscard]] std::size_t scan(std::string_view text) const;
  void count_line_end(char c);

  TextWindow& window_;
  std::string_view value_;
  std::int64_t line_ = 0;
  std::int64_t next_line_ = 1;
  char previous_ = '\n';
  bool in_array_ = false;
  bool bare_values_seen_ = false;
};

}  // namespace freshet::stream

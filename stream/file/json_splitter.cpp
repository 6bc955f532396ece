#include "stream/file/json_splitter.hpp"

#include "stream/input/text.hpp"

namespace freshet::stream {

bool starts_like_json(std::string_view head) {
  // A comment, a null or a line whose start was cut off may come first.
  constexpr int kLinesTried = 4;
  for (int line = 0; line < kLinesTried; ++line) {
    head = trimmed(head);
    if (head.empty()) return false;
    const std::string_view inside = trimmed(head.substr(1));
    if (head.front() == '{' &&
        (inside.starts_with('"') || inside.starts_with('}') || inside.starts_with('\'')))
      return true;
    if (head.front() == '[' && (inside.starts_with('{') || inside.starts_with(']'))) return true;
    head.remove_prefix(std::min(head.find_first_of("\r\n"), head.size()));
  }
  return false;
}

bool JsonSplitter::next() {
  if (!skip_to_value()) {
    if (in_array_) window_.fail(next_line_, "the JSON array is not closed");
    return false;
  }
  line_ = next_line_;
  bare_values_seen_ |= !in_array_;
  std::size_t size = previous_ == '\n' && !in_array_ ? whole_line(window_.view()) : std::string_view::npos;
  if (size == std::string_view::npos) {
    while ((size = scan(window_.view())) == std::string_view::npos && !window_.complete())
      window_.extend(line_);
    for (const char c : window_.view().substr(0, size)) count_line_end(c);
  }
  value_ = window_.view().substr(0, size);
  previous_ = value_.back();
  window_.consume(value_.size());
  value_ = trimmed(value_);
  return true;
}

bool JsonSplitter::skip_to_value() {
  for (;; window_.consume(1)) {
    while (window_.view().empty()) {
      if (window_.complete()) return false;
      window_.extend(next_line_);
    }
    const char c = window_.view().front();
    if (in_array_ ? c == ']' : c == '[' && !bare_values_seen_) {
      in_array_ = !in_array_;
    } else if (!is_space(c) && c != ',') {
      return true;
    }
    count_line_end(c);
  }
}

[[gnu::flatten]] std::size_t JsonSplitter::whole_line(std::string_view text) {
  const std::size_t end = text.find('\n');
  if (text.front() != '{' || end == std::string_view::npos || !text.substr(end).starts_with("\n{")) {
    return std::string_view::npos;
  }
  const std::string_view line = trimmed(text.substr(0, end));
  return line.ends_with('}') ? line.size() : std::string_view::npos;
}

std::size_t JsonSplitter::scan(std::string_view text) const {
  if (!in_array_ && text.front() != '{' && text.front() != '[') return text.find_first_of("\r\n");
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (is_line_end(c)) {
      const bool next_value_begins = !in_array_ && text.substr(at + 1).starts_with('{');
      if (in_string || depth == 0 || next_value_begins) return at;
    } else if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\' && at + 1 < text.size() && !is_line_end(text[at + 1])) ++at;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (depth > 0 && (c == '}' || c == ']')) {
      if (--depth == 0) return at + 1;
    } else if (depth == 0 && at > 0 && (c == ',' || c == ']')) {
      return at;
    }
  }
  return std::string_view::npos;
}

void JsonSplitter::count_line_end(char c) {
  next_line_ += c == '\r' || (c == '\n' && previous_ != '\r') ? 1 : 0;
  previous_ = c;
}

}  // namespace freshet::stream

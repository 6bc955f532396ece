#include "stream/input/json_parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "stream/input/numbers.hpp"
#include "stream/input/text.hpp"

namespace freshet::stream {
namespace {

/// MongoDB's wrapper for a number that JSON cannot spell. It serves here for bare NaN and Infinity too.
constexpr std::string_view kWrappedDouble = "$numberDouble";

std::string respelled_token(std::string_view token) {
  std::string_view magnitude = token;
  take_prefix(magnitude, "-");
  const bool past_64_bits = !magnitude.empty() && std::ranges::all_of(magnitude, is_digit) &&
                            magnitude.front() != '0' && !parse_exactly<std::int64_t>(token) &&
                            !parse_exactly<std::uint64_t>(token);
  if (past_64_bits) return fmt::format(R"("{}")", token);
  double number = 0;
  const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), number);
  const bool overflows = error == std::errc::result_out_of_range && end == token.data() + token.size() &&
                         token.find("e-") == std::string_view::npos &&
                         token.find("E-") == std::string_view::npos;
  if (!overflows && magnitude != "NaN" && magnitude != "Infinity") return std::string(token);
  return fmt::format(R"({{"{}":"{}"}})", kWrappedDouble, overflows ? "Infinity" : token);
}

/// The same text, with the numbers that simdjson refuses in a form that it takes.
std::string with_numbers_respelled(std::string_view json) {
  const auto in_token = [](char c) {
    return is_letter(c) || is_digit(c) || c == '-' || c == '+' || c == '.';
  };
  std::string result;
  for (std::size_t at = 0; at < json.size();) {
    const std::size_t start = at++;
    if (json[start] == '"') {
      while (at < json.size() && json[at] != '"') at += json[at] == '\\' ? 2 : 1;
      result += json.substr(start, ++at - start);
    } else if (in_token(json[start])) {
      while (at < json.size() && in_token(json[at])) ++at;
      result += respelled_token(json.substr(start, at - start));
    } else {
      result += json[start];
    }
  }
  return result;
}

Refusal diagnose(std::string_view json, simdjson::error_code error) {
  if (error == simdjson::DEPTH_ERROR) {
    return {"depth", fmt::format("the JSON is nested more than {} deep", kMaxEventDepth)};
  }
  const bool starts_like_json = trimmed(json).starts_with('{');
  const auto is_control = [](char c) { return static_cast<unsigned char>(c) < ' ' && !is_space(c); };
  if (!starts_like_json && (std::ranges::any_of(json, is_control) || !is_utf8(json))) {
    return {"binary", "this is binary data, such as Avro or Protobuf; only JSON is read: " + excerpt(json)};
  }
  if (!is_utf8(json)) {
    return {"encoding",
            "the text is not UTF-8; set input.encoding, for example to windows-1252: " + excerpt(json)};
  }
  return {"json", "not valid JSON: " + excerpt(json)};
}

}  // namespace

JsonParser::JsonParser() {
  constexpr std::size_t kFirstCapacityBytes = 4096;
  // simdjson refuses a document that reaches the depth that it is given.
  if (parser_.allocate(kFirstCapacityBytes, kMaxEventDepth + 1) != simdjson::SUCCESS) throw std::bad_alloc();
}

tl::expected<simdjson::dom::element, Refusal> JsonParser::parse(std::string_view json) {
  if (json.size() > kMaxEventBytes) {
    return tl::unexpected(
        Refusal{"size", fmt::format("the event has {} bytes; the limit is {}", json.size(), kMaxEventBytes)});
  }
  simdjson::dom::element root;
  simdjson::error_code error = parser_.parse(json.data(), json.size()).get(root);
  if (error == simdjson::NUMBER_ERROR || error == simdjson::TAPE_ERROR) {
    const std::string respelled = with_numbers_respelled(json);
    error = parser_.parse(respelled.data(), respelled.size()).get(root);
  }
  if (error != simdjson::SUCCESS) return tl::unexpected(diagnose(json, error));
  return root;
}

simdjson::dom::element name_within(simdjson::dom::element element) {
  for (const char* key : {"name", "#text"}) {
    if (simdjson::dom::element name; element[key].get(name) == simdjson::SUCCESS) return name;
  }
  return element;
}

Value unusual_value_of(simdjson::dom::element element, std::string_view name) {
  if (element.is_null()) return {.type = Value::Type::null, .name = name};
  if (bool flag = false; element.get(flag) == simdjson::SUCCESS) {
    return {.type = Value::Type::flag, .name = name, .text = flag ? "true" : "false"};
  }
  if (std::uint64_t large = 0; element.get(large) == simdjson::SUCCESS) {
    return {.type = Value::Type::large, .name = name, .integer = static_cast<std::int64_t>(large)};
  }
  // MongoDB's exports wrap ids, dates and numbers, as in {"$oid": "65e1..."}.
  if (simdjson::dom::object object; element.get(object) == simdjson::SUCCESS && object.size() == 1) {
    const auto [key, inner] = *object.begin();
    if (key == kWrappedDouble) {
      const double number = parse_exactly<double>(value_of(inner, name).text).value_or(NAN);
      return {.type = Value::Type::real, .name = name, .real = number};
    }
    if (key.starts_with('$')) return value_of(inner, name);
  }
  return {.type = Value::Type::nested, .name = name, .text = element.is_array() ? "an array" : "an object"};
}

}  // namespace freshet::stream

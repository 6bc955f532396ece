#include "online_models/core/request.hpp"

#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>

namespace freshet {
namespace {

template <class Number>
Number parse_bounded(std::string_view name, std::string_view text, Number least, Number most) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size() && value >= least && value <= most)
    return value;
  throw BadRequest(fmt::format("'{}' must be a {}number from {} to {}", name,
                               std::is_integral_v<Number> ? "whole " : "", least, most));
}

}  // namespace

double as_decimal(float value) {
  std::array<char, 32> digits;
  double decimal = 0;
  std::from_chars(digits.begin(), std::to_chars(digits.begin(), digits.end(), value).ptr, decimal);
  return decimal;
}

std::string id_from(const Json& value, std::string_view what) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_integer()) return value.dump();
  throw BadRequest(fmt::format("'{}' must be a string or a whole number", what));
}

Request::Request(Parameters parameters, Json body)
    : parameters_(std::move(parameters)), body_(std::make_shared<const Json>(std::move(body))) {}

const Json& Request::body() const {
  static const Json empty = Json::object();
  return body_ ? *body_ : empty;
}

const Json* Request::member(std::string_view name) const {
  const auto found = body().find(name);
  return found == body().end() || found->is_null() ? nullptr : &*found;
}

std::optional<std::string> Request::text(std::string_view name) const {
  std::optional<std::string> found;
  for (const auto& [key, value] : parameters_) {
    if (key != name) continue;
    if (found) throw BadRequest(fmt::format("'{}' is given more than once", name));
    found = value;
  }
  if (const Json* value = found ? nullptr : member(name)) return id_from(*value, name);
  return found;
}

std::optional<std::string> Request::scalar(std::string_view name) const {
  const Json* value = member(name);
  return value != nullptr && !value->is_string() ? value->dump() : text(name);
}

std::string Request::required_text(std::string_view name) const {
  auto found = text(name);
  if (!found || found->empty()) throw BadRequest(fmt::format("'{}' is required", name));
  return std::move(*found);
}

std::vector<std::string> Request::texts(std::string_view name) const {
  std::vector<std::string> found;
  for (const auto& [key, value] : parameters_) {
    if (key == name) found.push_back(value);
  }
  if (const Json* values = member(name)) {
    if (values->is_object()) throw BadRequest(fmt::format("'{}' must be an array", name));
    for (const Json& value : *values) found.push_back(id_from(value, name));
  }
  return found;
}

std::int64_t Request::integer(std::string_view name, std::int64_t fallback, std::int64_t least,
                              std::int64_t most) const {
  const auto given = scalar(name);
  return given ? parse_bounded(name, *given, least, most) : fallback;
}

double Request::number(std::string_view name, double fallback, double least, double most) const {
  const auto given = scalar(name);
  return given ? parse_bounded(name, *given, least, most) : fallback;
}

bool Request::flag(std::string_view name, bool fallback) const {
  const auto given = scalar(name);
  if (!given) return fallback;
  if (given == "true" || given == "1") return true;
  if (given == "false" || given == "0") return false;
  throw BadRequest(fmt::format("'{}' must be true or false", name));
}

const Json* Request::array(std::string_view name, std::size_t most) const {
  const Json* values = member(name);
  if (values != nullptr && (!values->is_array() || values->size() > most)) {
    throw BadRequest(fmt::format("'{}' must be an array of at most {} elements", name, most));
  }
  return values;
}

}  // namespace freshet

#pragma once

#include <simdjson.h>

#include <tl/expected.hpp>

#include "stream/input/value.hpp"

namespace freshet::stream {

/// Why some bytes hold no event.
struct Refusal {
  std::string_view cause;
  std::string reason;
};

/// simdjson within the limits of an event, with reasons that a person can act on. Not thread-safe.
class JsonParser {
 public:
  JsonParser();

  /// Also takes what other writers put out: integers past 64 bits, NaN and Infinity.
  /// The result lasts until the next call.
  tl::expected<simdjson::dom::element, Refusal> parse(std::string_view json);

 private:
  simdjson::dom::parser parser_;
};

/// The part of `value_of` that is not worth inlining.
Value unusual_value_of(simdjson::dom::element element, std::string_view name);

/// The element as a Value that is called `name`.
inline Value value_of(simdjson::dom::element element, std::string_view name) {
  using Type = simdjson::dom::element_type;
  switch (element.type()) {
    case Type::STRING:
      return {.type = Value::Type::text, .name = name, .text = element.get_string().value_unsafe()};
    case Type::INT64:
      return {.type = Value::Type::integer, .name = name, .integer = element.get_int64().value_unsafe()};
    case Type::DOUBLE:
      return {.type = Value::Type::real, .name = name, .real = element.get_double().value_unsafe()};
    default:
      return unusual_value_of(element, name);
  }
}

}  // namespace freshet::stream

#pragma once

#include <simdjson.h>

#include <tl/expected.hpp>

#include "common/refusal.hpp"
#include "stream/input/value.hpp"

namespace freshet::stream {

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

/// The `name` of an object that has one, as an artist or a genre may. Otherwise the element itself.
simdjson::dom::element name_within(simdjson::dom::element element);

/// The part of `assign` that is not worth inlining.
Value unusual_value_of(simdjson::dom::element element, std::string_view name);

/// Makes `value` the element, called `name`. In place, as copying a Value that has just been written stalls.
[[gnu::always_inline]] inline void assign(Value& value, simdjson::dom::element element,
                                          std::string_view name) {
  value = {};
  value.name = name;
  if (element.get(value.text) == simdjson::SUCCESS) {
    value.type = Value::Type::text;
  } else if (element.type() == simdjson::dom::element_type::INT64) {
    value.type = Value::Type::integer;
    value.integer = element.get_int64().value_unsafe();
  } else if (element.type() == simdjson::dom::element_type::DOUBLE) {
    value.type = Value::Type::real;
    value.real = element.get_double().value_unsafe();
  } else {
    value = unusual_value_of(element, name);
  }
}

inline Value value_of(simdjson::dom::element element, std::string_view name) {
  Value value;
  assign(value, element, name);
  return value;
}

}  // namespace freshet::stream

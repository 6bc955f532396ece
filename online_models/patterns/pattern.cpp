#include "online_models/patterns/pattern.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "online_models/core/request.hpp"

namespace freshet::patterns {
namespace {

/// Sums of squared differences stay finite.
constexpr double kLargestValue = 1e100;

std::string short_text(std::string text, const std::string& what) {
  if (text.empty() || text.size() > kLongestText) {
    throw BadRequest(fmt::format("'{}' must be 1 to {} bytes long", what, kLongestText));
  }
  return text;
}

}  // namespace

template <class Element>
std::vector<Element> read_sequence(const Json& array, const std::string& what) {
  if (!array.is_array() || array.empty() || array.size() > kLongestSequence) {
    throw BadRequest(
        fmt::format("'{}' must be an array of 1 to {} {}", what, kLongestSequence, kSequenceField<Element>));
  }
  std::vector<Element> sequence;
  sequence.reserve(array.size());
  for (const Json& element : array) {
    if constexpr (kNumeric<Element>) {
      if (!element.is_number() || !(std::abs(element.get<double>()) <= kLargestValue)) {
        throw BadRequest(fmt::format("'{}' must hold numbers within ±{}", what, kLargestValue));
      }
      sequence.push_back(element.get<double>());
    } else {
      sequence.push_back(short_text(id_from(element, what), what));
    }
  }
  return sequence;
}

template <class Element>
Pattern<Element> read_pattern(std::string name, const Json& object) {
  const char* field = kSequenceField<Element>;
  if (!object.contains("label") || !object.contains(field)) {
    throw BadRequest(fmt::format("a pattern must be an object with 'label' and '{}'", field));
  }
  return {short_text(std::move(name), "name"), short_text(id_from(object["label"], "label"), "label"),
          read_sequence<Element>(object[field], field)};
}

template std::vector<double> read_sequence(const Json&, const std::string&);
template std::vector<std::string> read_sequence(const Json&, const std::string&);
template Pattern<double> read_pattern(std::string, const Json&);
template Pattern<std::string> read_pattern(std::string, const Json&);

}  // namespace freshet::patterns

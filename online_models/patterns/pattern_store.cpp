#include "online_models/patterns/pattern_store.hpp"

#include <fmt/format.h>

#include <cstring>

#include "online_models/core/archive.hpp"

namespace freshet::patterns {
namespace {

/// Never part of valid UTF-8.
constexpr char kEndOfItem = '\xff';

std::string pack(const std::vector<double>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)};
}

std::string pack(const std::vector<std::string>& items) {
  std::string bytes;
  for (const std::string& item : items) bytes.append(item).push_back(kEndOfItem);
  return bytes;
}

void unpack(std::span<const char> bytes, std::vector<double>& values) {
  values.resize(bytes.size() / sizeof(double));
  std::memcpy(values.data(), bytes.data(), bytes.size());
}

void unpack(std::span<const char> bytes, std::vector<std::string>& items) {
  for (auto start = bytes.begin(); start != bytes.end();) {
    const auto end = std::find(start, bytes.end(), kEndOfItem);
    items.emplace_back(start, end);
    start = end + 1;
  }
}

}  // namespace

template <class Element>
std::vector<CommandSpec> PatternStore<Element>::commands() {
  using Type = Parameter::Type;
  return {{.collection = "patterns",
           .summary = "Adds or replaces a labelled example for `classify`.",
           .parameters = {{"label", Type::text, "What `classify` answers when this is the nearest.", true},
                          {kSequenceField<Element>, kNumeric<Element> ? Type::numbers : Type::texts,
                           "The example, oldest first.", true}},
           .example = kNumeric<Element> ? R"({"label":"outage","values":[90,100,0,0]})"
                                        : R"({"label":"morning","items":["a","b","c"]})",
           .check = [](const Command& put) { read_pattern<Element>(put.id, put.arguments.body()); }},
          {.collection = "patterns",
           .remove = true,
           .summary = "Deletes a labelled example.",
           .parameters = {},
           .example = "{}",
           .check = [](const Command&) {}}};
}

template <class Element>
std::optional<Refusal> PatternStore<Element>::apply(const Command& command) {
  const auto known = names_.find(command.id);
  if (command.remove) {
    if (!known) return std::nullopt;
    labels_.clear(*known);
    sequences_.clear(*known);
    names_.erase(*known);
    return std::nullopt;
  }
  const auto pattern = read_pattern<Element>(command.id, command.arguments.body());
  const std::string packed = pack(pattern.sequence);
  const std::size_t replaced_bytes = known ? sequences_.size(*known) : 0;
  if ((!known && size() == kMostPatterns) || bytes() + packed.size() - replaced_bytes > kMostBytes) {
    return Refusal{"limit", fmt::format("a model holds at most {} patterns in {} MiB: delete one first",
                                        kMostPatterns, kMostBytes >> 20)};
  }
  const Index index = names_.intern(command.id, 1).index;
  labels_.assign(index, pattern.label);
  sequences_.assign(index, packed);
  return std::nullopt;
}

template <class Element>
std::vector<Pattern<Element>> PatternStore<Element>::all() const {
  std::vector<Pattern<Element>> patterns;
  for (Index index = 0; index < names_.end(); ++index) {
    if (!names_.live(index)) continue;
    const auto label = labels_.read(index);
    patterns.push_back({std::string(names_.name(index)), {label.begin(), label.end()}, {}});
    unpack(sequences_.read(index), patterns.back().sequence);
  }
  std::ranges::sort(patterns, {}, &Pattern<Element>::name);
  return patterns;
}

template <class Element>
void PatternStore<Element>::transfer(Archive& archive) {
  archive.section("patterns", 1);
  archive(names_, labels_, sequences_);
}

template class PatternStore<double>;
template class PatternStore<std::string>;

}  // namespace freshet::patterns

#pragma once

#include <algorithm>
#include <bitset>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <variant>

#include "common/event.hpp"

/// Reads and writes `Event::extras`, whose bytes docs/formats.md describes.
namespace freshet {

/// Together these keep an event's extras under 9 KiB.
constexpr std::size_t kMaxExtras = 16;
constexpr std::size_t kMaxExtraTextBytes = 512;

/// In the order of ExtraType.
using ExtraValue = std::variant<std::string_view, double, bool>;

inline ExtraType type_of(const ExtraValue& value) { return static_cast<ExtraType>(value.index()); }

namespace extras_codec {

/// The low bits of an entry's first byte. The others hold the field's position in `EventShape::extras`.
enum Tag : std::uint8_t { kFalse, kTrue, kNumber, kText };
constexpr unsigned kTagBits = 2;

/// Takes an entry off the front of `bytes`, which a text then views. False at the end, or if it is damaged.
inline bool take_entry(std::string_view& bytes, std::size_t& position, ExtraValue& value) {
  const auto take = [&bytes](auto& number) {
    if (bytes.size() < sizeof number) return false;
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&number), sizeof number));
    return true;
  };
  std::uint8_t head = 0;
  if (!take(head)) return false;
  position = head >> kTagBits;
  const unsigned tag = head % (1U << kTagBits);
  if (tag == kNumber) return take(value.emplace<double>()) && std::isfinite(std::get<double>(value));
  if (tag != kText) {
    value = tag == kTrue;
    return true;
  }
  std::uint16_t size = 0;
  if (!take(size) || size == 0 || size > std::min(bytes.size(), kMaxExtraTextBytes)) return false;
  value = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return true;
}

}  // namespace extras_codec

/// One of a kind's extra fields, looked up once and then read from any event.
/// T is std::string_view for a text, double for a number and bool for a flag.
template <class T>
class Extra {
 public:
  /// Throws std::invalid_argument unless the shape declares the name with this type.
  Extra(const EventShape& shape, std::string_view name) {
    const auto found = std::ranges::find(shape.extras, name, &ExtraShape::name);
    if (found == shape.extras.end() || found->type != type_of(T{}))
      throw std::invalid_argument("no extra field of this type is called " + std::string(name));
    position_ = static_cast<std::size_t>(found - shape.extras.begin());
  }

  [[nodiscard]] std::size_t position() const { return position_; }

  /// Nothing if the event lacks it. A text views the event's bytes.
  [[nodiscard]] std::optional<T> of(const Event& event) const {
    std::size_t position = 0;
    ExtraValue value;
    for (std::string_view bytes = event.extras; extras_codec::take_entry(bytes, position, value);) {
      if (position == position_ && std::holds_alternative<T>(value)) return std::get<T>(value);
    }
    return std::nullopt;
  }

 private:
  std::size_t position_;
};

/// Calls `visit(name, value)` for each of the event's extras that the shape declares.
template <class Visitor>
void for_each_extra(const EventShape& shape, const Event& event, const Visitor& visit) {
  std::size_t position = 0;
  ExtraValue value;
  for (std::string_view bytes = event.extras; extras_codec::take_entry(bytes, position, value);) {
    if (position < shape.extras.size() && shape.extras[position].type == type_of(value))
      visit(shape.extras[position].name, value);
  }
}

/// Makes the `extras` of one event at a time.
class ExtrasWriter {
 public:
  /// A text is UTF-8. An empty text or NaN leaves the field out.
  /// Throws std::invalid_argument for a text that is too long, an infinity, or a field that was added before.
  template <class T>
  ExtrasWriter& add(const Extra<T>& field, std::type_identity_t<T> value) {
    add_at(field.position(), value);
    return *this;
  }

  /// The same, by the field's position in `EventShape::extras`.
  void add_at(std::size_t position, const ExtraValue& value) {
    if (const auto* text = std::get_if<std::string_view>(&value)) {
      if (text->size() > kMaxExtraTextBytes) throw std::invalid_argument("an extra text is too long");
      if (text->empty()) return;
      begin_entry(position, extras_codec::kText);
      put(static_cast<std::uint16_t>(text->size()));
      bytes_ += *text;
    } else if (const auto* number = std::get_if<double>(&value)) {
      if (std::isinf(*number)) throw std::invalid_argument("an extra number is infinite");
      if (std::isnan(*number)) return;
      begin_entry(position, extras_codec::kNumber);
      put(*number + 0.0);  // Turns -0 into 0, as a trip through JSON would.
    } else {
      begin_entry(position, std::get<bool>(value) ? extras_codec::kTrue : extras_codec::kFalse);
    }
  }

  /// For `Event::extras`. Lasts until the next change.
  [[nodiscard]] std::string_view view() const { return bytes_; }

  void clear() {
    bytes_.clear();
    added_.reset();
  }

 private:
  void begin_entry(std::size_t position, extras_codec::Tag tag) {
    if (position >= kMaxExtras) throw std::invalid_argument("there are too many extra fields");
    if (added_[position]) throw std::invalid_argument("an extra field is added twice");
    added_[position] = true;
    bytes_ += static_cast<char>(position << extras_codec::kTagBits | tag);
  }

  void put(auto number) { bytes_.append(reinterpret_cast<const char*>(&number), sizeof number); }

  std::string bytes_;
  std::bitset<kMaxExtras> added_;
};

}  // namespace freshet

#pragma once

#include <cstring>

#include "common/event.hpp"

/// An event as bytes, less its `now_ms`, as docs/formats.md describes them.
namespace freshet::event_codec {

/// In the key's length, so that an event without extras pays nothing for them.
constexpr std::uint16_t kHasExtras = 0x8000;

inline std::size_t encoded_size(const Event& event) {
  constexpr std::size_t kFixedBytes = 2 * sizeof(std::uint16_t) + sizeof event.value + sizeof event.ts_ms;
  return kFixedBytes + event.key.size() + event.item.size() +
         (event.extras.empty() ? 0 : sizeof(std::uint16_t) + event.extras.size());
}

/// Writes `encoded_size` bytes, and returns their end.
inline char* encode(const Event& event, char* out) {
  const auto put = [&out](auto value) {
    std::memcpy(out, &value, sizeof value);
    out += sizeof value;
  };
  const auto put_text = [&](std::string_view text, std::uint16_t flags = 0) {
    put(static_cast<std::uint16_t>(text.size() | flags));
    out += text.copy(out, text.size());
  };
  put_text(event.key, event.extras.empty() ? 0 : kHasExtras);
  put_text(event.item);
  put(event.value);
  put(event.ts_ms);
  if (!event.extras.empty()) put_text(event.extras);
  return out;
}

/// Takes an event off the front of `bytes`, which it then views. False if they are cut short.
inline bool decode(std::string_view& bytes, Event& event) {
  const auto take_bytes = [&bytes](std::size_t size, std::string_view& taken) {
    if (size > bytes.size()) return false;
    taken = {bytes.begin(), bytes.begin() + size};
    bytes.remove_prefix(size);
    return true;
  };
  const auto take = [&](auto& value) {
    std::string_view taken;
    return take_bytes(sizeof value, taken) && taken.copy(reinterpret_cast<char*>(&value), sizeof value) > 0;
  };
  const auto take_text = [&](std::string_view& text) {
    std::uint16_t size = 0;
    return take(size) && take_bytes(size, text);
  };
  std::uint16_t key_size = 0;
  event.extras = {};
  return take(key_size) && take_bytes(key_size & ~kHasExtras, event.key) && take_text(event.item) &&
         take(event.value) && take(event.ts_ms) && ((key_size & kHasExtras) == 0 || take_text(event.extras));
}

}  // namespace freshet::event_codec

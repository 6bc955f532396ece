#pragma once

#include "online_models/core/archive.hpp"

namespace freshet::engine::journal {

/// Takes fields off the front of a record. Throws DamagedState.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest(bytes) {}

  template <class T>
  T take() {
    T value{};
    take_bytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  std::string_view take_text() { return take_bytes(take<std::uint32_t>()); }
  std::string_view take_bytes(std::size_t size) {
    if (size > rest.size()) cut_short();
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  }

  [[noreturn]] static void cut_short() { throw DamagedState("a journal record is cut short"); }

  std::string_view rest;
};

}  // namespace freshet::engine::journal

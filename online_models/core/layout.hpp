#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <type_traits>

#include "online_models/core/migration.hpp"

/// Ends a struct that is stored as its bytes: in Rows, in Lists, or as a member of an Archive.
///
///     struct Entry {
///       float weight;
///       Index place;
///       FRESHET_LAYOUT(Entry, 0, 512345, weight, place)
///     };
///
/// After the name come the layout's number, a fingerprint, and every field. The fingerprint covers the number
/// and each field's name, offset and type, so any change fails the build. The error then shows the next
/// number and its fingerprint. For a new struct or a renamed field, write 0 to be shown the one for the same
/// number. From number 1 on, the struct must declare `static Migration migration_from(std::uint32_t
/// layout);`.
#define FRESHET_LAYOUT(Type, number, fingerprint, ...) \
  FRESHET_FIELDS(Type, __VA_ARGS__)                    \
  FRESHET_NUMBER_LAYOUT(Type, number, fingerprint)

/// Ends a struct that is only stored inside others. A change to it changes their fingerprints.
#define FRESHET_FIELDS(Type, ...)                                                                           \
  friend struct ::freshet::LayoutAccess;                                                                    \
  static constexpr std::uint64_t hash_fields() {                                                            \
    constexpr ::freshet::layout::Field kAll =                                                               \
        ::freshet::layout::combine({FRESHET_FOR_EACH(FRESHET_FIELD, Type, __VA_ARGS__)});                   \
    static_assert(kAll.bytes == sizeof(Type), "list every field of a stored struct, and leave no padding"); \
    return kAll.hash;                                                                                       \
  }

/// FRESHET_LAYOUT for an aggregate with bit-fields, which have no offsets. List the fields in order.
#define FRESHET_BIT_LAYOUT(Type, number, fingerprint, ...)                                       \
  friend struct ::freshet::LayoutAccess;                                                         \
  static constexpr std::uint64_t hash_fields() {                                                 \
    static_cast<void>(Type{FRESHET_FOR_EACH(FRESHET_IN_ORDER, Type, __VA_ARGS__)});              \
    std::uint64_t hash = ::freshet::layout::mix(sizeof(Type), #__VA_ARGS__);                     \
    for (const std::uint64_t field : {FRESHET_FOR_EACH(FRESHET_BIT_FIELD, Type, __VA_ARGS__)}) { \
      hash = ::freshet::layout::mix(hash, field);                                                \
    }                                                                                            \
    return hash;                                                                                 \
  }                                                                                              \
  FRESHET_NUMBER_LAYOUT(Type, number, fingerprint)

// The parts of the three macros above.
#define FRESHET_NUMBER_LAYOUT(Type, number, fingerprint)            \
  static constexpr ::freshet::Layout declared_layout() {            \
    ::freshet::layout::check<hash_fields(), number, fingerprint>(); \
    return {#Type, number};                                         \
  }
#define FRESHET_FIELD(Type, name) ::freshet::layout::field<decltype(Type::name)>(#name, offsetof(Type, name)),
#define FRESHET_IN_ORDER(Type, name) .name = {},
#define FRESHET_BIT_FIELD(Type, name)                                 \
  ::freshet::layout::bit_field<decltype(Type::name)>([](auto value) { \
    Type holder{};                                                    \
    holder.name = value;                                              \
    return holder.name;                                               \
  }),
// A macro cannot call itself, so each step leaves the next for a later scan. The scans allow 40 fields.
#define FRESHET_FOR_EACH(macro, Type, ...) FRESHET_SCAN(FRESHET_SCAN(FRESHET_STEP(macro, Type, __VA_ARGS__)))
#define FRESHET_STEP(macro, Type, first, ...) \
  macro(Type, first) __VA_OPT__(FRESHET_NEXT_STEP FRESHET_PARENTHESES(macro, Type, __VA_ARGS__))
#define FRESHET_NEXT_STEP() FRESHET_STEP
#define FRESHET_PARENTHESES ()
#define FRESHET_SCAN(...) FRESHET_SCAN_5(FRESHET_SCAN_5(FRESHET_SCAN_5(FRESHET_SCAN_5(__VA_ARGS__))))
#define FRESHET_SCAN_5(...) FRESHET_SCAN_1(FRESHET_SCAN_1(FRESHET_SCAN_1(FRESHET_SCAN_1(__VA_ARGS__))))
#define FRESHET_SCAN_1(...) __VA_ARGS__

namespace freshet {

/// Reads a struct's declaration, also where that is private.
struct LayoutAccess {
  template <class T>
  static constexpr std::uint64_t hash_fields() {
    static_assert(requires { T::hash_fields(); }, "a struct inside a stored one needs FRESHET_FIELDS");
    return T::hash_fields();
  }

  template <class T>
  static constexpr Layout layout() {
    if constexpr (requires { T::declared_layout(); }) {
      Layout declared = T::declared_layout();
      if constexpr (T::declared_layout().number > 0) {
        static_assert(requires { T::migration_from(0); }, "a raised layout needs migration_from");
        declared.migration_from = &T::migration_from;
      }
      return declared;
    } else {
      static_assert(!std::is_class_v<T>, "a stored struct needs FRESHET_LAYOUT");
      return {};
    }
  }
};

namespace layout {

template <class T>
constexpr bool kIsArray = false;
template <class T, std::size_t N>
constexpr bool kIsArray<std::array<T, N>> = true;

/// Steps of FNV-1a, with a shift so that high bits reach the low ones.
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  constexpr std::uint64_t kPrime = 0x100000001b3;
  hash = (hash ^ value) * kPrime;
  return hash ^ (hash >> 32);
}
constexpr std::uint64_t mix(std::uint64_t hash, std::string_view text) {
  for (const char letter : text) hash = mix(hash, static_cast<std::uint64_t>(letter));
  return hash;
}

template <class T>
constexpr std::uint64_t hash_type() {
  if constexpr (kIsArray<T>) {
    return mix(hash_type<typename T::value_type>(), sizeof(T));
  } else if constexpr (std::is_class_v<T>) {
    return LayoutAccess::hash_fields<T>();
  } else {
    static_assert(std::is_arithmetic_v<T> || std::is_enum_v<T>, "only numbers can be stored as bytes");
    // Whether `char` is signed depends on the machine.
    const bool is_signed = std::is_signed_v<T> && !std::is_same_v<T, char>;
    return mix(sizeof(T), std::is_floating_point_v<T> ? "float" : is_signed ? "signed" : "unsigned");
  }
}

struct Field {
  std::uint64_t hash;
  std::size_t bytes;
};

template <class T>
constexpr Field field(std::string_view name, std::size_t offset) {
  return {mix(mix(hash_type<T>(), offset), name), sizeof(T)};
}

/// A sum, so that the order in which the fields are listed does not count.
constexpr Field combine(std::initializer_list<Field> fields) {
  Field all{};
  for (const Field& one : fields) all = {all.hash + one.hash, all.bytes + one.bytes};
  return all;
}

/// `kept(value)` is what the field holds after `value` is put in it, which tells its width.
template <class T, class Kept>
constexpr std::uint64_t bit_field(Kept kept) {
  std::uint64_t bits = 0;
  if constexpr (std::is_integral_v<T>) {
    for (T bit = 1; kept(bit) != 0; bit <<= 1) ++bits;
  }
  return mix(hash_type<T>(), bits);
}

/// Six digits, which are quick to copy from an error.
constexpr std::uint32_t fingerprint(std::uint64_t fields, std::uint32_t number) {
  return 100'000 + static_cast<std::uint32_t>(mix(fields, number) % 900'000);
}

template <std::uint32_t Number, std::uint32_t Fingerprint>
constexpr void declare_layout_as() {
  static_assert(
      Fingerprint == 0,
      "a stored struct has changed: give its FRESHET_LAYOUT the Number and the Fingerprint that this "
      "error shows for declare_layout_as, and write a migration from the old layout");
}

template <std::uint64_t Fields, std::uint32_t Number, std::uint32_t Fingerprint>
constexpr void check() {
  if constexpr (Fingerprint != fingerprint(Fields, Number)) {
    constexpr std::uint32_t kNext = Fingerprint == 0 ? Number : Number + 1;
    declare_layout_as<kNext, fingerprint(Fields, kNext)>();
  }
}

}  // namespace layout

/// The layout of a stored type. An array has that of its elements, and a number has layout 0 for ever.
template <class T>
constexpr Layout layout_of() {
  if constexpr (layout::kIsArray<T>) {
    return layout_of<typename T::value_type>();
  } else {
    return LayoutAccess::layout<T>();
  }
}

}  // namespace freshet

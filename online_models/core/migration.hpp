#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>
#include <type_traits>

namespace freshet {

/// Turns a stored struct of an older layout into today's. It lies in a file of its own under `migrations/`,
/// beside a copy of the old struct:
///
///     struct Entry0 { float weight; };
///     Migration Entry::migration_from(std::uint32_t layout) {
///       return Migration::of<Entry0>([](const Entry0& old) { return Entry{old.weight, 0}; });
///     }
class Migration {
 public:
  /// `convert` also gets the rows that are not in use, which are zero bytes.
  template <class Old, class Convert>
  static Migration of(Convert convert) {
    using New = std::invoke_result_t<Convert, const Old&>;
    static_assert(std::is_trivially_copyable_v<Old> && std::is_trivially_copyable_v<New>);
    return {sizeof(Old), sizeof(New), [convert](const std::byte* from, std::byte* to) {
              Old old;
              std::memcpy(&old, from, sizeof old);
              const New converted = convert(old);
              std::memcpy(to, &converted, sizeof converted);
            }};
  }

  /// The size before of what has `bytes` now.
  [[nodiscard]] std::size_t old_size(std::size_t bytes) const;
  /// The reverse. Throws DamagedState for a size that the old layout cannot have had.
  [[nodiscard]] std::size_t new_size(std::size_t old_bytes) const;
  /// Converts a row or a list. `to` has the `new_size` of `from`.
  void apply(std::span<const std::byte> from, std::span<std::byte> to) const;

 private:
  friend struct Layout;
  using ConvertBytes = std::function<void(const std::byte* from, std::byte* to)>;

  Migration(std::size_t old_bytes, std::size_t new_bytes, ConvertBytes convert)
      : old_bytes_(old_bytes), new_bytes_(new_bytes), convert_(std::move(convert)) {}

  std::size_t old_bytes_;
  std::size_t new_bytes_;
  ConvertBytes convert_;
  bool has_tail_ = false;
};

/// What saving and loading know of a stored struct. `layout_of` makes it from a FRESHET_LAYOUT.
struct Layout {
  std::string_view name = "numbers";
  std::uint32_t number = 0;
  Migration (*migration_from)(std::uint32_t layout) = nullptr;  ///< Set unless `number` is 0.
  /// A row is not a run of these structs, but one followed by bytes that a migration leaves as they are.
  bool has_tail = false;

  /// For a `stored` number that differs from this one. Throws NewerState if it is higher.
  [[nodiscard]] Migration migration(std::uint32_t stored) const;
};

}  // namespace freshet

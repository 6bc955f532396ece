#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "online_models/core/layout.hpp"
#include "online_models/core/page.hpp"

namespace freshet {

/// Stored state is cut short or damaged.
struct DamagedState : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Stored state is sound, but a newer release wrote it.
struct NewerState : std::runtime_error {
  using std::runtime_error::runtime_error;
  /// `what` is such as "the section 'trending'".
  NewerState(std::string_view what, std::uint32_t stored_version, std::uint32_t known_version);
};

using ByteSink = std::function<void(std::string_view)>;
/// Fills the whole span, or returns false.
using ByteSource = std::function<bool(std::span<char>)>;

/// Takes a table's page, of which `used` bytes count, in place of those bytes.
using PageSink = std::function<void(const Page& page, std::size_t used)>;
/// Gives back the pages that a PageSink took, in order.
using PageSource = std::function<Page()>;

/// Reads from `bytes`, which must outlive the result.
ByteSource source_of(std::string_view bytes);

/// Saves or loads state through one list of members, so that the two cannot drift apart:
///
///     void transfer(Archive& archive) { archive.section("users", 1); archive(ids_, rows_, random_); }
///
/// A member is a string, a vector, a map, a type with its own `transfer`, or a trivially copyable type.
/// The last is stored as its bytes, so it is a number, an array, or a struct with a FRESHET_LAYOUT.
/// Loading checks each frame's checksum before any of its bytes are believed, and throws DamagedState.
/// For sound state from a newer release it throws NewerState.
class Archive {
 public:
  /// `release` frees each page once written, which leaves the object fit only for destruction.
  enum class Pages { keep, release };

  explicit Archive(ByteSink sink, Pages pages = Pages::keep) : sink_(std::move(sink)), pages_(pages) {}
  explicit Archive(ByteSource source) : source_(std::move(source)) {}
  /// These two pass the tables' pages by reference, and only the rest as bytes.
  Archive(ByteSink sink, PageSink pages) : sink_(std::move(sink)), page_sink_(std::move(pages)) {}
  Archive(ByteSource source, PageSource pages) : source_(std::move(source)), page_source_(std::move(pages)) {}

  [[nodiscard]] bool loading() const { return source_ != nullptr; }
  /// Whether the pages that are loaded belong to a live model too.
  [[nodiscard]] bool shares_pages() const { return page_source_ != nullptr; }

  /// Starts a named section, and returns `version`. Throws NewerState if the stored version is higher. An
  /// older one needs the overload below: here it is a bug, and throws std::logic_error.
  std::uint32_t section(std::string_view name, std::uint32_t version) {
    return section(name, version, {.oldest = version});
  }
  struct Migrates {
    std::uint32_t oldest;
  };
  /// The same for a caller that migrates older versions. Returns the version that is stored:
  ///
  ///     if (archive.section("users", 2, {.oldest = 1}) == 1) return migrate_from_1(archive);
  [[nodiscard]] std::uint32_t section(std::string_view name, std::uint32_t version, Migrates migrates);

  template <class... Members>
  void operator()(Members&... members) {
    (member(members), ...);
  }

  void bytes(void* data, std::size_t size);
  /// The first `used` bytes of a table's page. Loading sets `page` to one of `capacity` bytes.
  void page(Page& page, std::size_t used, std::size_t capacity);

  /// Refuses loaded state that breaks an invariant.
  static void require(bool holds, std::string_view what);

  /// Ends the current frame. Call it last, in both directions.
  void finish();

 private:
  template <class T>
  void member(T& value) {
    if constexpr (requires { value.transfer(*this); }) {
      value.transfer(*this);
    } else {
      static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>);
      if constexpr (std::is_class_v<T>) {
        structure(std::as_writable_bytes(std::span(&value, 1)), layout_of<T>());
      } else {
        bytes(&value, sizeof value);
      }
    }
  }

  void member(std::string& text) { sequence(text); }

  template <class T, class Allocator>
  void member(std::vector<T, Allocator>& values) {
    sequence(values);
  }

  template <class Key, class Value, class Order>
  void member(std::map<Key, Value, Order>& map) {
    std::vector<Key> keys;
    keys.reserve(map.size());
    for (const auto& entry : map) keys.push_back(entry.first);
    member(keys);
    if (loading()) map.clear();
    for (const Key& key : keys) member(map[key]);
  }

  /// Grows as the bytes arrive, so that a false size cannot claim memory.
  template <class Sequence>
  void sequence(Sequence& values) {
    using Element = typename Sequence::value_type;
    constexpr std::uint64_t kPiece = std::max<std::uint64_t>(1, kFrameBytes / sizeof(Element));
    std::uint64_t size = values.size();
    member(size);
    if (loading()) values.clear();
    for (std::uint64_t done = 0; done < size; done += kPiece) {
      const std::uint64_t count = std::min(kPiece, size - done);
      if (loading()) values.resize(done + count);
      if constexpr (std::is_arithmetic_v<Element>) {
        bytes(&values[done], count * sizeof(Element));
      } else {
        for (std::uint64_t i = 0; i < count; ++i) member(values[done + i]);
      }
    }
  }

  static constexpr std::size_t kFrameBytes = std::size_t{64} << 10;

  struct FrameHeader {
    std::uint32_t size;
    std::uint32_t layout;    // 0, except in an empty frame that gives the layout of the struct after it.
    std::uint64_t checksum;  // Seeded with the last frame's, so frames cannot be dropped or swapped.
  };

  void structure(std::span<std::byte> value, const Layout& layout);
  void write_layout(std::uint32_t number);
  std::uint32_t read_layout();
  FrameHeader read_header();
  void verify(const FrameHeader& header, std::string_view covered);
  void write_frame(std::string_view payload);
  std::size_t read_frame(std::span<char> room);

  ByteSink sink_;
  ByteSource source_;
  PageSink page_sink_;
  PageSource page_source_;
  Pages pages_ = Pages::keep;
  std::string pending_;
  std::size_t consumed_ = 0;
  std::uint64_t checksum_ = 0;
  std::optional<FrameHeader> next_header_;  // Read in search of a layout.
};

template <class T>
std::string save_to_string(T& object) {
  std::string bytes;
  Archive archive(ByteSink([&](std::string_view piece) { bytes += piece; }));
  archive(object);
  archive.finish();
  return bytes;
}

template <class T>
void load_from_string(T& object, std::string_view bytes) {
  Archive archive(source_of(bytes));
  archive(object);
  archive.finish();
}

}  // namespace freshet

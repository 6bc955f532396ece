#include "online_models/core/archive.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "online_models/core/hash.hpp"

namespace freshet {
namespace {

static_assert(std::endian::native == std::endian::little, "the stored formats are little-endian");

/// Pieces this large get frames of their own, and so are read straight into place.
constexpr std::size_t kDirectBytes = 4096;

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace

NewerState::NewerState(std::string_view what, std::uint32_t stored_version, std::uint32_t known_version)
    : runtime_error(fmt::format("{} has version {}, from a newer release; this one reads up to {}", what,
                                stored_version, known_version)) {}

ByteSource source_of(std::string_view bytes) {
  return [bytes](std::span<char> room) mutable {
    if (room.size() > bytes.size()) return false;
    bytes.remove_prefix(bytes.copy(room.data(), room.size()));
    return true;
  };
}

std::uint32_t Archive::section(std::string_view name, std::uint32_t version, Migrates migrates) {
  std::string stored_name(name);
  std::uint32_t stored_version = version;
  (*this)(stored_name, stored_version);
  if (stored_name != name) throw DamagedState(fmt::format("the section '{}' is missing", name));
  require(stored_version > 0, "a section has no version");
  if (stored_version > version) {
    throw NewerState(fmt::format("the section '{}'", name), stored_version, version);
  }
  if (stored_version < migrates.oldest) {
    throw std::logic_error(fmt::format("the section '{}' has no migration from version {} to {}", name,
                                       stored_version, version));
  }
  return stored_version;
}

void Archive::require(bool holds, std::string_view what) {
  if (!holds) throw DamagedState(fmt::format("it is inconsistent: {}", what));
}

void Archive::bytes(void* data, std::size_t size) {
  auto* first = static_cast<char*>(data);
  if (size == 0) return;
  if (size >= kDirectBytes) {
    finish();
    for (std::size_t done = 0; done < size; done += kFrameBytes) {
      const std::size_t piece = std::min(kFrameBytes, size - done);
      if (loading()) {
        require(read_frame({first + done, piece}) == piece, "a frame is too short");
      } else {
        write_frame({first + done, piece});
      }
    }
  } else if (loading()) {
    if (consumed_ == pending_.size()) {
      std::array<char, kFrameBytes> frame;
      pending_.assign(frame.data(), read_frame(frame));
      consumed_ = 0;
    }
    require(size <= pending_.size() - consumed_, "a frame is too short");
    consumed_ += pending_.copy(first, size, consumed_);
  } else {
    if (pending_.size() + size > kFrameBytes) finish();
    pending_.append(first, size);
  }
}

void Archive::page(Page& page, std::size_t used, std::size_t capacity) {
  if (page_sink_) return page_sink_(page, used);
  if (page_source_) {
    page = page_source_();
    return;
  }
  if (loading()) page = allocate_page(capacity);
  bytes(page.get(), used);
  if (pages_ == Pages::release) page.reset();
}

void Archive::finish() {
  if (loading()) return require(consumed_ == pending_.size(), "a frame is too long");
  if (!pending_.empty()) write_frame(pending_);
  pending_.clear();
}

void Archive::structure(std::span<std::byte> value, const Layout& layout) {
  if (!loading() && layout.number > 0) write_layout(layout.number);
  const std::uint32_t stored = loading() ? read_layout() : layout.number;
  if (stored == layout.number) return bytes(value.data(), value.size());
  const Migration migration = layout.migration(stored);
  std::vector<std::byte> old(migration.old_size(value.size()));
  bytes(old.data(), old.size());
  migration.apply(old, value);
}

void Archive::write_layout(std::uint32_t number) {
  finish();
  checksum_ = hash_bytes(bytes_of(number), checksum_);
  sink_(bytes_of(FrameHeader{.size = 0, .layout = number, .checksum = checksum_}));
}

std::uint32_t Archive::read_layout() {
  if (consumed_ < pending_.size()) return 0;
  const FrameHeader header = read_header();
  if (header.layout == 0) {
    next_header_ = header;
  } else {
    require(header.size == 0, "a frame is too long");
    verify(header, bytes_of(header.layout));
  }
  return header.layout;
}

void Archive::write_frame(std::string_view payload) {
  checksum_ = hash_bytes(payload, checksum_);
  sink_(bytes_of(
      FrameHeader{.size = static_cast<std::uint32_t>(payload.size()), .layout = 0, .checksum = checksum_}));
  sink_(payload);
}

Archive::FrameHeader Archive::read_header() {
  if (const auto header = std::exchange(next_header_, std::nullopt)) return *header;
  FrameHeader header{};
  if (!source_({reinterpret_cast<char*>(&header), sizeof header})) throw DamagedState("it is cut short");
  return header;
}

std::size_t Archive::read_frame(std::span<char> room) {
  const FrameHeader header = read_header();
  require(header.size <= room.size() && header.layout == 0, "a frame is too long");
  if (!source_(room.first(header.size))) throw DamagedState("it is cut short");
  verify(header, {room.data(), header.size});
  return header.size;
}

void Archive::verify([[maybe_unused]] const FrameHeader& header, std::string_view covered) {
  checksum_ = hash_bytes(covered, checksum_);
#ifndef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION  // A fuzzer cannot guess checksums.
  if (checksum_ != header.checksum) throw DamagedState("a checksum does not match");
#endif
}

}  // namespace freshet

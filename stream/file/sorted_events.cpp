#include "stream/file/sorted_events.hpp"

#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cstring>

namespace freshet::stream {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{1} << 16;
constexpr std::size_t kLongestEventBytes = 3 * kMaxIdBytes + 64;

/// Seven bits to a byte, lowest first; the top bit says that more follow.
void append_varint(std::string& bytes, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  bytes += static_cast<char>(number);
}

std::uint64_t take_varint(const char*& bytes) {
  std::uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(*bytes++);
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
}

}  // namespace

void SortedEvents::add(const Reading& event, const Place& place) {
  if (chunks_.empty() || chunks_.back().size() + kLongestEventBytes > kChunkBytes) {
    chunks_.emplace_back().reserve(kChunkBytes);
  }
  std::string& chunk = chunks_.back();
  entries_.push_back({event.ts_ms, (chunks_.size() - 1) * kChunkBytes + chunk.size()});
  chunk.append(reinterpret_cast<const char*>(&event.value), sizeof event.value);
  append_varint(chunk, static_cast<std::uint64_t>(place.line));
  append_varint(chunk, static_cast<std::uint64_t>(place.index));
  for (const std::string_view id : {event.key, event.item, event.event_id}) {
    append_varint(chunk, id.size());
    chunk += id;
  }
}

void SortedEvents::sort() {
  boost::sort::pdqsort_branchless(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
    // As one number, so that the comparison needs no branch.
    const auto rank = [](const Entry& entry) {
      return (static_cast<__int128>(entry.ts_ms) << 64) | entry.offset;
    };
    return rank(a) < rank(b);
  });
}

const Reading* SortedEvents::next(Place& place) {
  constexpr std::size_t kPrefetchDistance = 16;
  if (position_ == entries_.size()) return nullptr;
  if (position_ + kPrefetchDistance < entries_.size()) {
    const char* const coming = bytes_at(entries_[position_ + kPrefetchDistance].offset);
    __builtin_prefetch(coming);
    __builtin_prefetch(coming + 32);
  }
  const Entry& entry = entries_[position_++];
  const char* bytes = bytes_at(entry.offset);
  reading_.ts_ms = entry.ts_ms;
  std::memcpy(&reading_.value, bytes, sizeof reading_.value);
  bytes += sizeof reading_.value;
  place.line = static_cast<std::int64_t>(take_varint(bytes));
  place.index = static_cast<std::int64_t>(take_varint(bytes));
  place.original = {};
  for (std::string_view* id : {&reading_.key, &reading_.item, &reading_.event_id}) {
    const std::size_t size = take_varint(bytes);
    *id = {bytes, size};
    bytes += size;
  }
  return &reading_;
}

const char* SortedEvents::bytes_at(std::uint64_t offset) const {
  return chunks_[offset / kChunkBytes].data() + offset % kChunkBytes;
}

}  // namespace freshet::stream

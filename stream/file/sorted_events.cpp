#include "stream/file/sorted_events.hpp"

#include <boost/sort/pdqsort/pdqsort.hpp>
#include <utility>

#include "common/event_codec.hpp"

namespace freshet::stream {
namespace {

constexpr std::size_t kLongestVarintBytes = 10;

/// As Protobuf's sint64: the sign in the lowest bit, then seven bits to a byte, whose top bit says that more
/// follow.
char* put_varint(char* out, std::int64_t value) {
  auto number = static_cast<std::uint64_t>((value * 2) ^ (value >> 63));
  for (; number >= 0x80; number >>= 7) *out++ = static_cast<char>(number | 0x80);
  *out++ = static_cast<char>(number);
  return out;
}

std::int64_t take_varint(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return static_cast<std::int64_t>((number >> 1) ^ -(number & 1));
  }
}

}  // namespace

void SortedEvents::add(const Reading& event, const Place& place) {
  const std::size_t most_bytes =
      event_codec::encoded_size(event) + 2 * kLongestVarintBytes + event.event_id.size();
  if (used_bytes_ + most_bytes > kChunkBytes) {
    chunks_.push_back(std::make_unique_for_overwrite<Chunk>());
    used_bytes_ = 0;
  }
  entries_.push_back({event.ts_ms, (chunks_.size() - 1) * kChunkBytes + used_bytes_});
  // The entry has the time, so its eight bytes in the chunk are free to hold the row's index.
  Event stored = static_cast<const Event&>(event);
  stored.ts_ms = place.index;
  char* const chunk = chunks_.back()->data();
  char* out = event_codec::encode(stored, chunk + used_bytes_);
  out = put_varint(out, place.line - place.index);  // Mostly 1 or 2.
  out = put_varint(out, std::ssize(event.event_id));
  out += event.event_id.copy(out, event.event_id.size());
  used_bytes_ = static_cast<std::size_t>(out - chunk);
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
    const char* const coming = bytes_at(entries_[position_ + kPrefetchDistance].offset).data();
    __builtin_prefetch(coming);
    __builtin_prefetch(coming + 32);
  }
  const Entry& entry = entries_[position_++];
  std::string_view bytes = bytes_at(entry.offset);
  event_codec::decode(bytes, reading_);
  place.index = std::exchange(reading_.ts_ms, entry.ts_ms);
  place.line = place.index + take_varint(bytes);
  place.original = {};
  const auto id_size = static_cast<std::size_t>(take_varint(bytes));
  reading_.event_id = bytes.substr(0, id_size);
  return &reading_;
}

std::string_view SortedEvents::bytes_at(std::uint64_t offset) const {
  return {chunks_[offset / kChunkBytes]->data() + offset % kChunkBytes, kChunkBytes - offset % kChunkBytes};
}

}  // namespace freshet::stream

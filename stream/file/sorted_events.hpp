#pragma once

#include "stream/file/file_rows.hpp"

namespace freshet::stream {

/// Holds events in memory, in about 38 bytes each plus their ids and extras, and gives them back in time
/// order. Equal times keep their order.
class SortedEvents final : public ReadingStream {
 public:
  explicit SortedEvents(std::size_t expected_events) { entries_.reserve(expected_events); }

  void add(const Reading& event, const Place& place);
  /// Comes between the last `add` and the first `next`.
  void sort();
  const Reading* next(Place& place) override;

 private:
  static constexpr std::size_t kChunkBytes = std::size_t{1} << 16;
  using Chunk = std::array<char, kChunkBytes>;

  struct Entry {
    std::int64_t ts_ms;
    std::uint64_t offset;  ///< Of the rest of the event, as if the chunks lay end to end.
  };

  /// From there to the end of its chunk.
  [[nodiscard]] std::string_view bytes_at(std::uint64_t offset) const;

  std::vector<Entry> entries_;
  std::vector<std::unique_ptr<Chunk>> chunks_;
  std::size_t used_bytes_ = kChunkBytes;  ///< Of the last chunk.
  std::size_t position_ = 0;
  Reading reading_;
};

}  // namespace freshet::stream

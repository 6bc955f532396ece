#pragma once

#include "stream/file/file_rows.hpp"

namespace freshet::stream {

/// Holds events in memory, in about 30 bytes and their ids each, and gives them back in time order.
/// Equal times keep their order.
class SortedEvents final : public ReadingSource {
 public:
  explicit SortedEvents(std::size_t expected_events) { entries_.reserve(expected_events); }

  void add(const Reading& event, const Place& place);
  /// Comes between the last `add` and the first `next`.
  void sort();
  const Reading* next(Place& place) override;

 private:
  struct Entry {
    std::int64_t ts_ms;
    std::uint64_t offset;  ///< Of the rest of the event, as if the chunks lay end to end.
  };

  [[nodiscard]] const char* bytes_at(std::uint64_t offset) const;

  std::vector<Entry> entries_;
  std::vector<std::string> chunks_;
  std::size_t position_ = 0;
  Reading reading_;
};

}  // namespace freshet::stream

#pragma once

#include "online_models/core/archive.hpp"
#include "online_models/core/id_table.hpp"

namespace freshet::engine {

inline std::string_view bytes_of(const std::uint64_t& hash) {
  return {reinterpret_cast<const char*>(&hash), sizeof hash};
}

/// Which of a user's events an erasure covers: those that the log had received by then.
struct Erasure {
  std::int64_t through_record_ms;  ///< On the input topics, by the record's timestamp.
  std::int64_t inbox_offset;       ///< Among posted events.
  bool operator==(const Erasure&) const = default;
};

/// The users who were erased, by hashed id. Kept for good, so that no rollback or rebuild brings one back.
class Erasures {
 public:
  [[nodiscard]] const Erasure* find(std::string_view key) const {
    if (count() == 0) return nullptr;
    const auto index = hashes_.find(bytes_of(hash_bytes(key)));
    return index ? &erasures_.read(*index) : nullptr;
  }

  void add(std::string_view key, Erasure erasure, std::int64_t now_ms) {
    const auto [index, added] = hashes_.intern(bytes_of(hash_bytes(key)), 1);
    erasures_.reach(index);
    Erasure& stored = erasures_.write(index);
    const bool read_again = !added && erasure.inbox_offset <= stored.inbox_offset;
    if (!read_again) stored = erasure;
    // One that is read again counts again, with its first deadline, as the log still names the user.
    times_ms_.resize(count() + 1);
    times_ms_.write(count() - 1) = read_again ? std::min(now_ms, stored.through_record_ms) : now_ms;
  }

  /// For state that moves to a new inbox, where no event is covered yet.
  void leave_inbox() {
    for (Index index = 0; index < erasures_.size(); ++index) erasures_.write(index).inbox_offset = -1;
  }

  [[nodiscard]] Index count() const { return times_ms_.size(); }
  /// When the erasure with this number, counted from 0, was made.
  [[nodiscard]] std::int64_t time_ms(Index number) const { return times_ms_.read(number); }

  void transfer(Archive& archive) {
    archive.section("erasures", 1);
    archive(hashes_, erasures_, times_ms_);
  }

 private:
  IdTable hashes_;
  Rows<Erasure> erasures_;
  Rows<std::int64_t> times_ms_;
};

/// The hashes of the latest event ids, by which a producer's retries are known.
class RecentEventIds {
 public:
  [[nodiscard]] bool contains(std::uint64_t hash) const { return hashes_.find(bytes_of(hash)).has_value(); }

  void add(std::uint64_t hash, Index window) {
    hashes_.intern(bytes_of(hash), ++added_);
    while (hashes_.size() > window) hashes_.erase(static_cast<Index>(hashes_.least_recent().index));
  }

  void transfer(Archive& archive) {
    archive.section("event ids", 1);
    archive(hashes_, added_);
  }

 private:
  IdTable hashes_;
  std::uint64_t added_ = 0;
};

}  // namespace freshet::engine

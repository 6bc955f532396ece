#pragma once

#include "daemon/engine/input/arrival.hpp"
#include "daemon/engine/learning/progress.hpp"

namespace freshet::engine {

/// The next piece of a shard's input. It owns all that it views, so it may go to another thread.
struct Batch {
  enum class Outlook {
    more,     ///< More is waiting, or on its way.
    pause,    ///< What is waiting is held back for a moment.
    drained,  ///< Nothing is waiting anywhere.
  };
  struct End {
    std::shared_ptr<const Source> source;
    std::int64_t next_offset;
  };

  [[nodiscard]] bool is_command() const { return !arrivals.empty() && arrivals.front().is_command; }
  [[nodiscard]] bool moves_cursors() const { return placed || !ends.empty(); }

  /// A record's events come together. A command comes alone, or among a topic's other descriptions.
  std::vector<Arrival> arrivals;
  std::optional<Cursors> placed;  ///< All the cursors anew, if topics came or went. Then nothing arrives.
  bool new_inbox = false;         ///< With `placed`: offsets of the old inbox have lost their meaning.
  std::vector<End> ends;          ///< The cursors that it moves.
  std::int64_t lag = 0;           ///< Records that wait after it.
  Outlook outlook = Outlook::more;
  std::vector<std::shared_ptr<const void>> storage;
};

inline std::int64_t& cursor_of(Cursors& cursors, const Source& source) {
  if (source.role == Source::Role::inbox) return cursors.inbox_next;
  auto& topics = source.role == Source::Role::events ? cursors.topics : cursors.broadcasts;
  return topics.at(source.partition.topic).next.at(source.partition.number);
}

}  // namespace freshet::engine

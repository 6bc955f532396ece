#pragma once

#include <string>
#include <vector>

#include "online_models/core/archive.hpp"

namespace freshet::engine {

/// History that was sent for a backfill. Its records lie in the inbox, among others.
struct Upload {
  enum class Stage : std::uint64_t { arriving, wanted, taught, refused };

  std::uint64_t id;
  std::uint64_t digest;  ///< Of its events, so that none is taught twice. 0 while it arrives.
  std::int64_t first_offset;
  std::int64_t end_offset;
  std::int64_t time_ms;    ///< Of its latest record.
  std::int64_t newest_ms;  ///< The time of its last event.
  Stage stage;
  std::uint64_t learned;      ///< These three count its events, once it is taught.
  std::uint64_t overlapping;  ///< Their key's live events or an earlier upload covered their time.
  std::uint64_t rejected;

  [[nodiscard]] bool accepted() const { return stage == Stage::wanted || stage == Stage::taught; }
  FRESHET_LAYOUT(Upload, 0, 951684, id, digest, first_offset, end_offset, time_ms, newest_ms, stage, learned,
                 overlapping, rejected)
};

/// What users have asked a shard to learn anew, beside the model that answers. A new owner starts that again.
struct Relearning {
  /// Takes note of one of an upload's records.
  void note(std::uint64_t upload, std::int64_t offset, std::int64_t newest_ms, std::int64_t now_ms);
  [[nodiscard]] bool is_rebuild() const { return !settings.empty(); }
  /// The first offset of the inbox that it may still need.
  [[nodiscard]] std::int64_t needs_inbox_from() const;
  /// Ends the work that is pending, with the reason if it failed.
  void end(std::string reason);

  void transfer(Archive& archive) { archive(pending, starts, inbox_from, settings, refusal, uploads); }

  std::uint8_t pending = 0;
  std::uint8_t starts = 0;
  std::int64_t inbox_from = 0;
  std::string settings;  ///< Of a rebuild, as they are stored.
  std::string refusal;   ///< Why the last one failed, if it did.
  std::vector<Upload> uploads;
};

}  // namespace freshet::engine

#include "daemon/engine/learning/relearning.hpp"

#include <algorithm>
#include <functional>
#include <limits>

namespace freshet::engine {

void Relearning::note(std::uint64_t upload, std::int64_t offset, std::int64_t newest_ms,
                      std::int64_t now_ms) {
  constexpr std::ptrdiff_t kMostUntaught = 16;
  auto found = std::ranges::find(uploads, upload, &Upload::id);
  if (found == uploads.end()) {
    if (std::ranges::count_if(uploads, std::not_fn(&Upload::accepted)) >= kMostUntaught) {
      const auto refused = std::ranges::find(uploads, Upload::Stage::refused, &Upload::stage);
      if (refused == uploads.end()) return;
      uploads.erase(refused);
    }
    found = uploads.insert(uploads.end(), {upload, 0, offset, 0, 0, 0, Upload::Stage::arriving, 0, 0, 0});
  }
  if (found->stage != Upload::Stage::arriving) return;
  found->end_offset = offset + 1;
  found->newest_ms = newest_ms;
  found->time_ms = now_ms;
}

std::int64_t Relearning::needs_inbox_from() const {
  std::int64_t first = pending != 0 ? inbox_from : std::numeric_limits<std::int64_t>::max();
  for (const Upload& upload : uploads) {
    if (upload.stage == Upload::Stage::arriving) first = std::min(first, upload.first_offset);
  }
  return first;
}

void Relearning::end(std::string reason) {
  for (Upload& upload : uploads) {
    if (upload.stage == Upload::Stage::wanted)
      upload.stage = reason.empty() ? Upload::Stage::taught : Upload::Stage::refused;
  }
  pending = starts = 0;
  settings.clear();
  refusal = std::move(reason);
}

}  // namespace freshet::engine

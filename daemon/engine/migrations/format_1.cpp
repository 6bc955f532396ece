#include "daemon/engine/migrations/format_1.hpp"

#include "daemon/engine/migrations/settings.hpp"

namespace freshet::engine::migrations::format_1 {
namespace {

struct StoredProgress {
  void transfer(Archive& archive) {
    std::int64_t newest_record_ms = 0;
    archive.section("progress", 1);
    archive(now.counts, now.cursors.topics, now.cursors.inbox_next, now.commands_done, newest_record_ms,
            now.lag, now.first_posted, now.refusals);
  }

  Progress now;
};

struct StoredErasure {
  std::int64_t through_record_ms;
  std::int64_t inbox_offset;
  FRESHET_LAYOUT(StoredErasure, 0, 931276, through_record_ms, inbox_offset)
};

Erasures read_erasures(Archive& archive) {
  IdTable hashes;
  Rows<StoredErasure> stored;
  Rows<std::int64_t> times_ms;
  archive.section("erasures", 1);
  archive(hashes, stored, times_ms);
  Archive::require(stored.size() == hashes.end(), "the erasures' tables disagree in size");
  // When each was carried out is not known, but none was later than the last.
  std::int64_t last_ms = 0;
  for (Index number = 0; number < times_ms.size(); ++number)
    last_ms = std::max(last_ms, times_ms.read(number));
  Rows<Erasures::Cover> covers;
  covers.resize(stored.size());
  for (Index index = 0; index < stored.size(); ++index) {
    const auto [through_ms, inbox_offset] = stored.read(index);
    // Its batch may have held the user's last predictions, which were stamped when that was committed.
    constexpr std::int64_t kLongestCommitMs = 60'000;
    covers.write(index) = {through_ms, inbox_offset, last_ms + kLongestCommitMs, 0};
  }
  return {std::move(hashes), std::move(covers), std::move(times_ms), last_ms};
}

}  // namespace

void read_engine_state(Archive& archive, std::string_view settings, ShardState& state) {
  StoredProgress progress;
  archive(progress);
  state.progress = std::move(progress.now);
  state.erasures = read_erasures(archive);
  state.limit_memory(memory_limit_in_settings_1(settings));
}

bool read_entry(journal::Entry entry, journal::FieldReader& fields, std::int64_t time_ms,
                journal::Changes& changes) {
  if (entry == journal::Entry::advance) {
    changes.advance(time_ms);
  } else if (entry == journal::Entry::erase) {
    const std::uint64_t key_hash = hash_bytes(fields.take_bytes(fields.take<std::uint16_t>()));
    const auto [through_ms, inbox_offset] = fields.take<StoredErasure>();
    changes.erase({.key_hash = key_hash, .time_ms = through_ms, .inbox_end = inbox_offset});
  } else if (entry == journal::Entry::settings) {
    const std::string_view settings = fields.take_text();
    changes.settings(settings);
    changes.limit_memory(memory_limit_in_settings_1(settings));
  } else if (entry == journal::Entry::progress) {
    StoredProgress progress;
    load_from_string(progress, fields.take_text());
    changes.progress(std::move(progress.now));
  } else {
    return false;
  }
  return true;
}

/// Its label is "freshet", a hash of its settings and its URL, and it is assigned the journals' partitions.
std::optional<Instance> read_member(const stream::Member& member) {
  constexpr std::string_view kStart = "freshet ";
  constexpr std::size_t kUrlAt = kStart.size() + 17;
  constexpr std::string_view kJournal = ".journal";
  if (!member.label.starts_with(kStart) || member.label.size() < kUrlAt) return std::nullopt;
  Instance instance{.url = member.label.substr(kUrlAt), .format = kVersion.format, .competes = false};
  for (const auto& [topic, number] : member.partitions) {
    if (topic.ends_with(kJournal))
      instance.shards.push_back({topic.substr(0, topic.size() - kJournal.size()) + ".manifests", number});
  }
  return instance;
}

}  // namespace freshet::engine::migrations::format_1

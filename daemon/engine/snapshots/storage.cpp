#include "daemon/engine/snapshots/storage.hpp"

#include "daemon/engine/journal/journal.hpp"
#include "daemon/engine/spec/stored_settings.hpp"
#include "stream/scanner.hpp"

namespace freshet::engine {
namespace {

struct LastSettings final : journal::Changes {
  void settings(std::string_view given) override { stored = given; }

  void learn(const Event&, std::uint64_t) override {}
  void advance(std::int64_t) override {}
  void erase(const Erasure&) override {}
  void command(std::string_view) override {}
  void limit_memory(std::uint64_t) override {}
  void leave_inbox() override {}
  void progress(Progress) override {}

  std::string stored;
};

}  // namespace

std::optional<JournalHead> read_journal_head(const Storage& storage) {
  const Manifests manifests = storage.snapshots.read_manifests(storage.shard.number);
  if (manifests.empty()) return std::nullopt;
  JournalHead head{storage.snapshots.download_settings(manifests.back()), {}};
  LastSettings last;
  const std::int64_t end = storage.log.extent(storage.shard.journal()).high;
  stream::Scanner scanner(storage.log, {storage.shard.journal(), manifests.back().lineage.anchor_offset});
  for (const stream::Record* stored = nullptr;
       (stored = scanner.next()) != nullptr && stored->offset < end;) {
    const journal::Record record = journal::decode(stored->value);
    head.version = record.version;
    if (record.type == journal::Type::batch && record.sequence > manifests.back().lineage.sequence)
      journal::read_batch(record, last);
  }
  if (!last.stored.empty()) head.spec = load_settings(storage.shard.model, last.stored);
  return head;
}

}  // namespace freshet::engine

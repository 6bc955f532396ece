#include "stream/embedded/store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace freshet::stream::embedded {
namespace {

constexpr std::int64_t kStoreVersion = 1;
constexpr std::size_t kFullRunBytes = std::size_t{128} << 10;

struct Lengths {
  std::uint32_t key;
  std::uint32_t value;
};

}  // namespace

void Runs::add(const std::string& topic, std::span<const Outgoing> records) {
  std::vector<Run>* runs = nullptr;
  int partition = -1;
  for (const Outgoing& record : records) {
    if (std::exchange(partition, record.partition) != record.partition) runs = &runs_[{topic, partition}];
    if (runs->empty() || runs->back().bytes.size() >= kFullRunBytes) runs->emplace_back();
    pack(record.key, record.value, runs->back().bytes);
    ++runs->back().count;
  }
}

void Runs::pack(std::string_view key, std::string_view value, std::string& bytes) {
  const Lengths lengths{static_cast<std::uint32_t>(key.size()), static_cast<std::uint32_t>(value.size())};
  bytes.append(reinterpret_cast<const char*>(&lengths), sizeof lengths).append(key).append(value);
}

void Runs::unpack(std::string_view bytes, std::int64_t first_offset, std::int64_t time_ms,
                  std::vector<Record>& records) {
  for (std::int64_t offset = first_offset; !bytes.empty(); ++offset) {
    Lengths lengths{};
    bytes.copy(reinterpret_cast<char*>(&lengths), sizeof lengths);
    const std::size_t size = sizeof lengths + lengths.key + lengths.value;
    if (size > bytes.size())
      throw LogRefusal(fmt::format("the embedded log is damaged at offset {}", offset));
    records.push_back({bytes.substr(sizeof lengths, lengths.key),
                       bytes.substr(sizeof lengths + lengths.key, lengths.value), offset, time_ms});
    bytes.remove_prefix(size);
  }
}

Store::Store(const std::filesystem::path& path) : database_(path) {
  const std::int64_t version = database_.integer("PRAGMA user_version");
  if (version > kStoreVersion) {
    throw LogRefusal(fmt::format("{} has version {}, from a newer release; this one reads up to {}",
                                 path.string(), version, kStoreVersion));
  }
  // Trimmed records are overwritten, since they may hold an erased user's events.
  for (const char* pragma :
       {"PRAGMA page_size = 16384", "PRAGMA journal_mode = WAL", "PRAGMA synchronous = FULL",
        "PRAGMA secure_delete = ON", "PRAGMA journal_size_limit = 67108864"}) {
    database_.run(pragma);
  }
  if (version == 0) create_tables();
  database_.run("SELECT id FROM identity", {}, [&](sqlite::Row row) {
    identity_ = row.bytes(0);
    return false;
  });
  database_.run("SELECT topic, number, id, low, high, bytes, max_bytes FROM partitions", {},
                [&](sqlite::Row row) {
                  shelves_[{std::string(row.bytes(0)), static_cast<int>(row.integer(1))}] = {
                      row.integer(2), {row.integer(3), row.integer(4)}, row.integer(5), row.integer(6)};
                  return true;
                });
}

void Store::create_tables() {
  database_.transaction([&] {
    database_.run("CREATE TABLE identity AS SELECT 'embedded-' || lower(hex(randomblob(8))) AS id");
    database_.run(
        "CREATE TABLE partitions (id INTEGER PRIMARY KEY, topic TEXT, number INTEGER, low INTEGER, high "
        "INTEGER, "
        "bytes INTEGER, max_bytes INTEGER)");
    database_.run(
        "CREATE TABLE runs (partition_id INTEGER, end_offset INTEGER, first_offset INTEGER, time_ms INTEGER, "
        "records BLOB, PRIMARY KEY (partition_id, end_offset))");
    database_.run("PRAGMA user_version = 1");
  });
}

int Store::partition_count(const std::string& topic) const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(
      std::ranges::count(shelves_, topic, [](const auto& entry) -> auto& { return entry.first.topic; }));
}

Store::Shelf Store::shelf(const Partition& partition) const {
  const std::scoped_lock lock(mutex_);
  const auto found = shelves_.find(partition);
  if (found == shelves_.end())
    throw LogError(fmt::format("there is no partition {}/{}", partition.topic, partition.number));
  return found->second;
}

void Store::change(const std::function<void(Shelves&)>& work) {
  Shelves changed;
  database_.transaction([&] {
    work(changed);
    for (const auto& [partition, shelf] : changed) {
      database_.run("INSERT OR REPLACE INTO partitions VALUES (?, ?, ?, ?, ?, ?, ?)",
                    {shelf.id, partition.topic, partition.number, shelf.extent.low, shelf.extent.high,
                     shelf.bytes, shelf.max_bytes});
    }
  });
  const std::scoped_lock lock(mutex_);
  for (const auto& [partition, shelf] : changed) {
    shelves_[partition] = shelf;
    for (const auto& [reader, watch] : watchers_) {
      if (watch.first.contains(partition)) watch.second->notify();
    }
  }
}

void Store::grow(const std::string& topic, int partitions, std::int64_t max_bytes) {
  const std::scoped_lock lock(writing_);
  if (partition_count(topic) >= partitions) return;
  change([&](Shelves& changed) {
    std::int64_t id = database_.integer("SELECT max(id) FROM partitions");
    for (int number = partition_count(topic); number < partitions; ++number)
      changed[{topic, number}] = {++id, {}, 0, max_bytes};
  });
}

bool Store::drop_oldest_run(Shelf& shelf, std::int64_t offset) {
  std::int64_t end = 0;
  database_.run(
      "SELECT end_offset, length(records) FROM runs WHERE partition_id = ? AND end_offset <= ? ORDER BY "
      "end_offset",
      {shelf.id, offset}, [&](sqlite::Row row) {
        end = row.integer(0);
        shelf.bytes -= row.integer(1);
        return false;
      });
  if (end == 0) return false;
  database_.run("DELETE FROM runs WHERE partition_id = ? AND end_offset = ?", {shelf.id, end});
  shelf.extent.low = std::max(shelf.extent.low, end);
  return true;
}

void Store::trim(const Position& position) {
  constexpr std::int64_t kBytesPerTurn = 2 << 20;  // Commits get their turn in between.
  if (shelf(position.partition).extent.low >= position.offset) return;
  for (bool more = true; more;) {
    const std::scoped_lock lock(writing_);
    change([&](Shelves& changed) {
      Shelf& trimmed = changed[position.partition] = shelf(position.partition);
      trimmed.extent.low = std::clamp(position.offset, trimmed.extent.low, trimmed.extent.high);
      for (const std::int64_t until = trimmed.bytes - kBytesPerTurn; more && trimmed.bytes > until;) {
        more = drop_oldest_run(trimmed, position.offset);
      }
    });
    if (!more) database_.run("PRAGMA wal_checkpoint(TRUNCATE)");
  }
}

void Store::redact(const Partition& partition, const std::function<bool(const Record&)>& unwanted) {
  const std::int64_t end = shelf(partition).extent.high;
  for (std::optional<std::int64_t> offset = 0; offset && *offset < end;)
    offset = redact_run(partition, *offset, unwanted);
  const std::scoped_lock lock(writing_);
  database_.run("PRAGMA wal_checkpoint(TRUNCATE)");
}

std::optional<std::int64_t> Store::redact_run(const Partition& partition, std::int64_t offset,
                                              const std::function<bool(const Record&)>& unwanted) {
  const std::scoped_lock lock(writing_);
  Shelf redacted = shelf(partition);
  std::string before;
  std::vector<Record> records;
  database_.run(
      "SELECT records, first_offset, time_ms FROM runs WHERE partition_id = ? AND end_offset > ? "
      "ORDER BY end_offset",
      {redacted.id, offset}, [&](sqlite::Row row) {
        Runs::unpack(before = row.bytes(0), row.integer(1), row.integer(2), records);
        return false;
      });
  if (records.empty()) return std::nullopt;
  std::string after;
  for (const Record& record : records) {
    const Record kept = unwanted(record) ? Record{} : record;
    Runs::pack(kept.key, kept.value, after);
  }
  const std::int64_t end = records.back().offset + 1;
  if (after.size() == before.size()) return end;
  redacted.bytes -= std::ssize(before) - std::ssize(after);
  change([&](Shelves& changed) {
    database_.run("UPDATE runs SET records = ? WHERE partition_id = ? AND end_offset = ?",
                  {sqlite::Blob{after}, redacted.id, end});
    changed[partition] = redacted;
  });
  return end;
}

std::map<Partition, std::int64_t> Store::store(const Runs& runs) {
  Waiting ours;
  ours.runs = &runs;
  std::unique_lock queue(mutex_);
  waiting_.push_back(&ours);
  queue.unlock();
  const std::scoped_lock lock(writing_);
  if (!ours.done) {
    queue.lock();
    const std::vector<Waiting*> group = std::exchange(waiting_, {});
    queue.unlock();
    std::exception_ptr failure;
    try {
      store_together(group);
    } catch (...) {
      failure = std::current_exception();
    }
    for (Waiting* member : group) std::tie(member->done, member->failure) = std::pair(true, failure);
  }
  if (ours.failure) std::rethrow_exception(ours.failure);
  return ours.last_offsets;
}

void Store::store_together(const std::vector<Waiting*>& group) {
  const std::int64_t now_ms =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  change([&](Shelves& changed) {
    for (Waiting* member : group) {
      for (const auto& [partition, runs] : member->runs->by_partition()) {
        Shelf& grown = changed.try_emplace(partition, shelf(partition)).first->second;
        for (const auto& [count, bytes] : runs) {
          const std::int64_t first = std::exchange(grown.extent.high, grown.extent.high + count);
          database_.run("INSERT INTO runs VALUES (?, ?, ?, ?, ?)",
                        {grown.id, grown.extent.high, first, now_ms, sqlite::Blob{bytes}});
          grown.bytes += std::ssize(bytes);
        }
        member->last_offsets[partition] = grown.extent.high - 1;
        while (grown.max_bytes > 0 && grown.bytes > grown.max_bytes &&
               drop_oldest_run(grown, grown.extent.high - 1)) {
        }
      }
    }
  });
}

void Store::watch(const Reader* reader, std::set<Partition> partitions, Wakeup& wakeup) {
  const std::scoped_lock lock(mutex_);
  watchers_[reader] = {std::move(partitions), &wakeup};
}

void Store::unwatch(const Reader* reader) {
  const std::scoped_lock lock(mutex_);
  watchers_.erase(reader);
}

}  // namespace freshet::stream::embedded

#include "daemon/engine/journal/journal.hpp"

#include <cstring>

#include "common/event_codec.hpp"
#include "daemon/engine/migrations/format_1.hpp"
#include "stream/log.hpp"

namespace freshet::engine::journal {
namespace {

constexpr std::size_t kFullBodyBytes = stream::kLeastRecordLimit - kRecordOverheadBytes;

template <class T>
std::size_t encoded_size(const T&) {
  return sizeof(T);
}
std::size_t encoded_size(std::string_view text) { return sizeof(std::uint32_t) + text.size(); }
std::size_t encoded_size(const Event& event) { return event_codec::encoded_size(event); }

template <class T>
void put(char*& out, const T& value) {
  static_assert(std::has_unique_object_representations_v<T>);
  std::memcpy(out, &value, sizeof value);
  out += sizeof value;
}
void put(char*& out, std::string_view text) {
  put(out, static_cast<std::uint32_t>(text.size()));
  out += text.copy(out, text.size());
}
void put(char*& out, const Event& event) { out = event_codec::encode(event, out); }

Erasure take_erasure(FieldReader& fields) {
  Erasure erasure{fields.take<std::uint64_t>(), fields.take<std::int64_t>(), fields.take<std::int64_t>()};
  for (FieldReader ends(fields.take_text()); !ends.rest.empty();)
    erasure.ends.push_back(ends.take<PartitionEnd>());
  return erasure;
}

void read_entry(Entry entry, FieldReader& fields, std::int64_t time_ms, Changes& changes) {
  switch (entry) {
    case Entry::event:
    case Entry::event_with_id: {
      Event event;
      if (!event_codec::decode(fields.rest, event)) FieldReader::cut_short();
      event.now_ms = time_ms;
      return changes.learn(event, entry == Entry::event ? 0 : fields.take<std::uint64_t>());
    }
    case Entry::advance:
      return changes.advance(fields.take<std::int64_t>());
    case Entry::erase:
      return changes.erase(take_erasure(fields));
    case Entry::command:
      return changes.command(fields.take_text());
    case Entry::settings:
      return changes.settings(fields.take_text());
    case Entry::progress: {
      Progress progress;
      load_from_string(progress, fields.take_text());
      return changes.progress(std::move(progress));
    }
    case Entry::limit_memory:
      return changes.limit_memory(fields.take<std::uint64_t>());
    case Entry::leave_inbox:
      return changes.leave_inbox();
    case Entry::digest: {
      const auto digest = fields.take<Digest>();
      Archive::require(digest.slice < digest.slices, "a digest is of no slice");
      return changes.digest(digest);
    }
  }
  throw DamagedState("a journal record holds an unknown entry");
}

}  // namespace

std::string encode(const Record& record) {
  constexpr std::size_t kContentAt = sizeof(std::uint8_t) + sizeof(std::uint64_t);
  std::string bytes(kContentAt + sizeof record.type + sizeof record.sequence + sizeof record.time_ms +
                        sizeof record.version.revision,
                    '\0');
  char* out = bytes.data() + kContentAt;
  put(out, record.type);
  put(out, record.sequence);
  put(out, record.time_ms);
  put(out, record.version.revision);
  bytes += record.body;
  out = bytes.data();
  put(out, static_cast<std::uint8_t>(record.version.format));
  put(out, hash_bytes(std::string_view(bytes).substr(kContentAt)));
  return bytes;
}

Record decode(std::string_view bytes) {
  FieldReader fields(bytes);
  const std::uint32_t format = fields.take<std::uint8_t>();
  const auto checksum = fields.take<std::uint64_t>();
  if (checksum != hash_bytes(fields.rest)) throw DamagedState("a journal record's checksum does not match");
  if (format > kFormat)
    throw NewerState(
        fmt::format("its journal has format {}, and this build reads up to {}", format, kFormat));
  Record record{fields.take<Type>(),
                migrations::format_1::kVersion,
                fields.take<std::uint64_t>(),
                fields.take<std::int64_t>(),
                {}};
  if (format != record.version.format) record.version = {format, fields.take<std::uint32_t>()};
  record.body = fields.rest;
  Archive::require(format > 0 && record.type >= Type::takeover && record.type <= Type::restart,
                   "a journal record of unknown type");
  return record;
}

void read_batch(const Record& batch, Changes& changes) {
  const bool first_format = batch.version.format == migrations::format_1::kVersion.format;
  for (FieldReader fields(batch.body); !fields.rest.empty();) {
    const auto entry = fields.take<Entry>();
    if (!first_format || !migrations::format_1::read_entry(entry, fields, batch.time_ms, changes))
      read_entry(entry, fields, batch.time_ms, changes);
  }
}

template <class... Fields>
void BatchWriter::entry(const Fields&... fields) {
  const std::size_t start = bytes_.size();
  const std::size_t end = start + (encoded_size(fields) + ...);
  if (end - body_starts_.back() > kFullBodyBytes && start > body_starts_.back())
    body_starts_.push_back(start);
  bytes_.resize(end);
  char* out = bytes_.data() + start;
  (put(out, fields), ...);
}

void BatchWriter::learn(const Event& event, std::uint64_t id_hash) {
  id_hash == 0 ? entry(Entry::event, event) : entry(Entry::event_with_id, event, id_hash);
}

void BatchWriter::erase(const Erasure& erasure) {
  entry(Entry::erase, erasure.key_hash, erasure.time_ms, erasure.inbox_end,
        std::string_view(reinterpret_cast<const char*>(erasure.ends.data()),
                         erasure.ends.size() * sizeof(PartitionEnd)));
}

void BatchWriter::advance(std::int64_t through_ms) { entry(Entry::advance, through_ms); }
void BatchWriter::command(std::string_view json) { entry(Entry::command, json); }
void BatchWriter::settings(std::string_view stored) { entry(Entry::settings, stored); }
void BatchWriter::limit_memory(std::uint64_t bytes) { entry(Entry::limit_memory, bytes); }
void BatchWriter::leave_inbox() { entry(Entry::leave_inbox); }
void BatchWriter::progress(Progress progress) {
  entry(Entry::progress, std::string_view(save_to_string(progress)));
}
void BatchWriter::digest(const Digest& digest) { entry(Entry::digest, digest); }

std::vector<std::string_view> BatchWriter::bodies() const {
  std::vector<std::string_view> bodies;
  for (std::size_t i = 0; i < body_starts_.size(); ++i) {
    const std::size_t end = i + 1 < body_starts_.size() ? body_starts_[i + 1] : bytes_.size();
    bodies.emplace_back(bytes_.data() + body_starts_[i], end - body_starts_[i]);
  }
  return bodies;
}

void BatchWriter::clear() {
  bytes_.clear();
  body_starts_.resize(1);
}

}  // namespace freshet::engine::journal

#include "daemon/engine/journal/journal.hpp"

#include <cstring>

namespace freshet::engine::journal {
namespace {

constexpr std::uint8_t kVersion = 1;
/// With the largest command on top, a record stays under Kafka's usual limit of 1 MB.
constexpr std::size_t kFullBodyBytes = std::size_t{256} << 10;

enum class Entry : std::uint8_t { event = 1, event_with_id, advance, erase, command, settings, progress };

/// A text after its length.
template <class Length>
struct Sized {
  std::string_view text;
};
using Id = Sized<std::uint16_t>;
using Text = Sized<std::uint32_t>;

template <class T>
std::size_t encoded_size(const T&) {
  return sizeof(T);
}
template <class Length>
std::size_t encoded_size(const Sized<Length>& field) {
  return sizeof(Length) + field.text.size();
}

template <class T>
void put(char*& out, const T& value) {
  std::memcpy(out, &value, sizeof value);
  out += sizeof value;
}
template <class Length>
void put(char*& out, const Sized<Length>& field) {
  put(out, static_cast<Length>(field.text.size()));
  out += field.text.copy(out, field.text.size());
}

class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }

  template <class T>
  T take() {
    T value{};
    take_bytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  std::string_view take_id() { return take_bytes(take<std::uint16_t>()); }
  std::string_view take_text() { return take_bytes(take<std::uint32_t>()); }

 private:
  std::string_view take_bytes(std::size_t size) {
    if (size > rest_.size()) throw DamagedState("a journal record is cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

}  // namespace

std::string encode(const Record& record) {
  constexpr std::size_t kChecksumAt = sizeof kVersion;
  constexpr std::size_t kContentAt = kChecksumAt + sizeof(std::uint64_t);
  std::string bytes(kContentAt + sizeof record.type + sizeof record.sequence + sizeof record.time_ms, '\0');
  char* out = bytes.data() + kContentAt;
  put(out, record.type);
  put(out, record.sequence);
  put(out, record.time_ms);
  bytes += record.body;
  out = bytes.data();
  put(out, kVersion);
  put(out, hash_bytes(std::string_view(bytes).substr(kContentAt)));
  return bytes;
}

Record decode(std::string_view bytes) {
  FieldReader reader(bytes);
  if (const auto version = reader.take<std::uint8_t>(); version != kVersion) {
    throw DamagedState(
        fmt::format("a journal record has version {}; this release reads {}", version, kVersion));
  }
  const auto checksum = reader.take<std::uint64_t>();
  if (checksum != hash_bytes(reader.rest())) throw DamagedState("a journal record's checksum does not match");
  const Record record{reader.take<Type>(), reader.take<std::uint64_t>(), reader.take<std::int64_t>(),
                      reader.rest()};
  Archive::require(record.type >= Type::takeover && record.type <= Type::restart,
                   "a journal record of unknown type");
  return record;
}

void read_batch(const Record& batch, Changes& changes) {
  FieldReader reader(batch.body);
  while (!reader.rest().empty()) {
    switch (const auto entry = reader.take<Entry>()) {
      case Entry::event:
      case Entry::event_with_id: {
        const Event event{reader.take_id(), reader.take_id(), reader.take<double>(),
                          reader.take<std::int64_t>(), batch.time_ms};
        changes.learn(event, entry == Entry::event ? 0 : reader.take<std::uint64_t>());
        break;
      }
      case Entry::advance:
        changes.advance();
        break;
      case Entry::erase: {
        const std::string_view key = reader.take_id();
        changes.erase(key, reader.take<Erasure>());
        break;
      }
      case Entry::command:
        changes.command(reader.take_text());
        break;
      case Entry::settings:
        changes.settings(reader.take_text());
        break;
      case Entry::progress: {
        Progress progress;
        load_from_string(progress, reader.take_text());
        changes.progress(std::move(progress));
        break;
      }
      default:
        throw DamagedState("a journal record holds an unknown entry");
    }
  }
}

template <class... Fields>
void BatchWriter::entry(const Fields&... fields) {
  const std::size_t start = bytes_.size();
  if (start - body_starts_.back() >= kFullBodyBytes) body_starts_.push_back(start);
  bytes_.resize(start + (encoded_size(fields) + ...));
  char* out = bytes_.data() + start;
  (put(out, fields), ...);
}

void BatchWriter::learn(const Event& event, std::uint64_t id_hash) {
  if (id_hash == 0) return entry(Entry::event, Id{event.key}, Id{event.item}, event.value, event.ts_ms);
  entry(Entry::event_with_id, Id{event.key}, Id{event.item}, event.value, event.ts_ms, id_hash);
}

void BatchWriter::advance() { entry(Entry::advance); }
void BatchWriter::erase(std::string_view key, Erasure erasure) { entry(Entry::erase, Id{key}, erasure); }
void BatchWriter::command(std::string_view json) { entry(Entry::command, Text{json}); }
void BatchWriter::settings(std::string_view block) { entry(Entry::settings, Text{block}); }
void BatchWriter::progress(Progress progress) { entry(Entry::progress, Text{save_to_string(progress)}); }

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

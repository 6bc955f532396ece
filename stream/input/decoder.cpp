#include "stream/input/decoder.hpp"

#include <fmt/format.h>

#include "stream/input/canonical_form.hpp"
#include "stream/input/envelope.hpp"
#include "stream/input/field_map.hpp"
#include "stream/input/name_table.hpp"
#include "stream/input/reading_builder.hpp"
#include "stream/input/text.hpp"
#include "stream/input/transcoder.hpp"

namespace freshet::stream {
namespace {

/// A zero byte and the schema's id, which a Schema Registry's serializers put first.
constexpr std::size_t kRegistryPrefixBytes = 5;

/// Remembers what the member at each position was called last time, and what that meant. Records mostly
/// have the same members in the same order, so a name costs one comparison.
class NameCache {
 public:
  /// What else a member may be, as bits, so that one pass gathers them for a whole object.
  enum Hint : std::uint8_t { kEnvelope = 1, kExtra = 2 };

  struct Meaning {
    std::string name;
    NameTable::Match match;
    NameTable::Match extra;
    unsigned hints = 0;
  };

  const Meaning& meaning(std::size_t position, std::string_view name, const FieldNames& names) {
    Meaning& last = meanings_[position % meanings_.size()];
    if (last.name != name) look_up(last, name, names);
    return last;
  }

 private:
  static void look_up(Meaning& meaning, std::string_view name, const FieldNames& names) {
    meaning.name = name;
    meaning.match = names.basic.find(name);
    meaning.extra = names.extras.find(name);
    meaning.hints = Envelope::is_marker(name) ? kEnvelope : 0;
    if (meaning.extra.field != NameTable::kNone) meaning.hints |= kExtra;
  }

  std::array<Meaning, 64> meanings_;
};

/// Whether a member is the likeliest so far for its field; if so, `ranks` takes note. A null member counts
/// only if there is no other.
inline bool is_likeliest(NameTable::Match match, simdjson::dom::element element,
                         std::span<std::size_t> ranks) {
  constexpr std::size_t kNullPenalty = 1000;
  if (match.field == NameTable::kNone) return false;
  const std::size_t rank = match.rank + (element.is_null() ? kNullPenalty : 0);
  if (rank > ranks[match.field]) return false;
  ranks[match.field] = rank;
  return true;
}

}  // namespace

class Decoder::Implementation {
 public:
  Implementation(const EventShape& shape, const InputSettings& settings, const FileTraits* file)
      : settings_(settings),
        names_(shape, settings),
        withdrawal_field_(withdrawal_field(shape)),
        extra_shapes_(shape.extras),
        map_(settings),
        // A file's text has been converted as a whole.
        transcoder_(file != nullptr ? nullptr : Transcoder::from(settings.encoding)),
        builder_(shape, settings, file != nullptr ? std::optional(*file) : std::nullopt) {
    if (settings.where.empty() && !transcoder_ &&
        std::ranges::none_of(settings.fields, &std::optional<Mapping>::has_value))
      canonical_.emplace(shape);
  }

  const Reading& decode(const Record& record) {
    if (canonical_ && !Envelope::is_in_headers(record) && canonical_->match(record.value, fields_)) {
      const Reading& reading = builder_.build(fields_, record.timestamp_ms);
      if (reading.verdict == Reading::Verdict::event) return reading;
    }
    if (locate(record) == nullptr) return builder_.last();
    const Reading& reading = builder_.build(fields_, record.timestamp_ms);
    if (reading.verdict == Reading::Verdict::event || reading.cause != "missing") return reading;
    if (envelope_.has_deleted_row()) {
      return builder_.reject_built(
          "missing",
          fmt::format("{}; a delete must bring its whole row, as with PostgreSQL's REPLICA IDENTITY FULL",
                      reading.reason));
    }
    if (envelope_.is_opaque())
      return builder_.reject_built("binary", "the CloudEvent's data is not a JSON object");
    std::vector<std::string> names;
    for (const Value& member : members()) names.emplace_back(member.name);
    const std::string listed = names.empty() ? "no fields" : excerpts(names);
    return builder_.reject_built("missing", fmt::format("{} (the event has {})", reading.reason, listed));
  }

  const Fields* locate(const Record& record) {
    if (record.value.empty()) return skip("tombstone", "a tombstone");
    if (!map_.empty()) {
      // Before parsing, as the other records of a mixed topic need not be JSON.
      map_.take_metadata(record);
      if (!map_.passes_where(false)) return skip("where", "left out by input.where");
    }
    if (!open(record.value)) return nullptr;
    if (find_by_names(outer_cache_)) {
      envelope_.unwrap();
      if (envelope_.is_deletion() && !(withdrawal_field_ && envelope_.has_deleted_row()))
        return skip("delete", "a change that removes rows");
      if (envelope_.wrapped()) find_by_names(inner_cache_);
      for (Value& field : fields_) envelope_.apply_schema(field);
    }
    if (!map_.empty() && !apply_map()) return skip("where", "left out by input.where");
    if (Envelope::is_in_headers(record)) envelope_.read_headers(record);
    envelope_.fill_in(fields_, settings_);
    if (withdrawal_field_ && envelope_.has_deleted_row())
      fields_.extend_to(*withdrawal_field_) = {Value::Type::flag, true, "the change feed's delete", "true"};
    return &fields_;
  }

  [[nodiscard]] const Reading& verdict() const { return builder_.last(); }

  [[nodiscard]] std::vector<Value> elements(const Value& field) const {
    return envelope_.elements(Source::parse(field.name).value_or(Source::named(field.name)));
  }

  [[nodiscard]] std::vector<Value> members() const {
    std::vector<Value> values;
    for (const auto [name, element] : envelope_.event()) values.push_back(value_of(element, name));
    return values;
  }

 private:
  const Fields* skip(std::string_view cause, std::string_view reason) {
    builder_.skip(cause, reason);
    return nullptr;
  }

  bool reject(std::string_view cause, std::string reason) {
    builder_.reject(cause, std::move(reason));
    return false;
  }

  /// Parses the record's object into `envelope_`, or gives the verdict.
  bool open(std::string_view bytes) {
    const bool registered = bytes.front() == '\0' && bytes.size() >= kRegistryPrefixBytes && bytes[1] != '{';
    std::string_view json = registered ? bytes.substr(kRegistryPrefixBytes) : bytes;
    if (transcoder_ && json.size() <= kMaxEventBytes) {
      converted_.clear();
      transcoder_->reset();
      if (!transcoder_->convert(json, converted_) || !json.empty()) {
        return reject("encoding", "the text does not fit input.encoding at " + excerpt(json));
      }
      json = converted_;
    }
    take_prefix(json, kByteOrderMark);
    auto root = parser_.parse(json);
    if (simdjson::dom::object object; root && root->get(object) == simdjson::SUCCESS) {
      envelope_.reset(object);
      return true;
    }
    if (root && root->is_null()) return skip("tombstone", "a tombstone") != nullptr;
    if (registered && !json.starts_with("{\"")) {
      return reject("binary", "this is Avro or Protobuf from a Schema Registry; only JSON is read");
    }
    if (!root) return reject(root.error().cause, std::move(root.error().reason));
    return reject("json", "an event is a JSON object, not " + excerpt(json));
  }

  /// Takes for each field the member with the likeliest name. Returns whether the object may be an envelope.
  bool find_by_names(NameCache& cache) {
    std::array<std::size_t, kFirstExtraField> ranks{};
    ranks.fill(NameTable::kNone);
    unsigned hints = 0;
    std::size_t position = 0;
    for (const auto [name, element] : envelope_.event()) {
      const NameCache::Meaning& meaning = cache.meaning(position++, name, names_);
      hints |= meaning.hints;
      if (is_likeliest(meaning.match, element, ranks)) assign(fields_[meaning.match.field], element, name);
    }
    for (std::size_t field = 0; field < ranks.size(); ++field) {
      if (ranks[field] == NameTable::kNone) fields_[field] = {};
    }
    fields_.drop_extras();
    if ((hints & NameCache::kExtra) != 0) find_extras(cache);
    return (hints & NameCache::kEnvelope) != 0;
  }

  [[gnu::noinline]] void find_extras(NameCache& cache) {
    std::array<std::size_t, kMaxExtras> ranks{};
    ranks.fill(NameTable::kNone);
    std::size_t position = 0;
    for (const auto [name, element] : envelope_.event()) {
      const NameTable::Match match = cache.meaning(position++, name, names_).extra;
      if (!is_likeliest(match, element, ranks)) continue;
      simdjson::dom::element part = element;
      if (!extra_shapes_[match.field].whole && element.at(0).error() == simdjson::SUCCESS)
        part = element.at(0).value_unsafe();
      assign(fields_.extend_to(kFirstExtraField + match.field), name_within(part), name);
    }
  }

  bool apply_map() {
    for (FieldMap::Slot& slot : map_.slots()) {
      if (!slot.source.in_body()) continue;
      slot.value = envelope_.find(slot.source);
      envelope_.apply_schema(slot.value);
    }
    if (!map_.passes_where(true)) return false;
    map_.apply(fields_);
    return true;
  }

  InputSettings settings_;
  FieldNames names_;
  std::optional<std::size_t> withdrawal_field_;
  std::vector<ExtraShape> extra_shapes_;
  FieldMap map_;
  std::unique_ptr<Transcoder> transcoder_;
  ReadingBuilder builder_;
  std::optional<CanonicalForm> canonical_;  ///< Unless the settings could read such a record otherwise.
  JsonParser parser_;
  Envelope envelope_;
  NameCache outer_cache_;
  NameCache inner_cache_;
  std::string converted_;
  Fields fields_;
};

Decoder::Decoder(const EventShape& shape, const InputSettings& settings, const FileTraits* file)
    : implementation_(std::make_unique<Implementation>(shape, settings, file)) {}
Decoder::Decoder(Decoder&&) noexcept = default;
Decoder::~Decoder() = default;

const Reading& Decoder::decode(const Record& record) { return implementation_->decode(record); }
const Fields* Decoder::locate(const Record& record) { return implementation_->locate(record); }
const Reading& Decoder::verdict() const { return implementation_->verdict(); }
std::vector<Value> Decoder::elements(const Value& field) const { return implementation_->elements(field); }
std::vector<Value> Decoder::members() const { return implementation_->members(); }

}  // namespace freshet::stream

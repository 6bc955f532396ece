#include "daemon/engine/input/record_decoder.hpp"

#include <nlohmann/json.hpp>

#include "daemon/engine/journal/canonical_event.hpp"
#include "daemon/engine/journal/commands.hpp"
#include "daemon/engine/journal/inbox.hpp"
#include "stream/input/decoder.hpp"
#include "stream/input/row_decoder.hpp"

namespace freshet::engine {
namespace {

class TopicDecoder final : public RecordDecoder {
 public:
  explicit TopicDecoder(const ModelSpec& spec) : decoder_(spec.kind->fields, spec.input) {}

  Decoded decode(const stream::Record& record) override {
    return {.readings = {&decoder_.decode(record), 1}, .original = record.value};
  }

 private:
  stream::Decoder decoder_;
};

class InboxDecoder final : public RecordDecoder {
 public:
  explicit InboxDecoder(const ModelSpec& spec)
      : canonical_(spec.kind->fields, canonical_input()), posted_(spec.kind->fields, spec.input) {}

  Decoded decode(const stream::Record& record) override {
    const bool is_command = record.value.starts_with(inbox::kCommandMark);
    const bool is_history = inbox::upload_of(record.value).has_value();
    if (!is_command && !is_history && !record.value.starts_with(inbox::kRejectionMark))
      return {.readings = {&canonical_.decode(record), 1}, .original = record.value};

    std::string_view original = record.value;
    no_event_ = {};
    no_event_.verdict = is_history ? stream::Reading::Verdict::skipped : stream::Reading::Verdict::rejected;
    if (is_history)
      no_event_.ts_ms = canonical_.decode({.value = original.substr(original.rfind('\n') + 1)}).ts_ms;
    if (!is_command && !is_history) {
      refusal_ = inbox::take_refusal(original);
      no_event_.cause = refusal_.cause;
      no_event_.reason = refusal_.reason;
      // Whose it is matters once that user is erased.
      no_event_.key = posted_.decode({.value = original, .timestamp_ms = record.timestamp_ms}).key;
    }
    return {.readings = {&no_event_, 1}, .original = original, .is_command = is_command};
  }

 private:
  stream::Decoder canonical_;
  stream::Decoder posted_;
  Refusal refusal_;
  stream::Reading no_event_;
};

class DescriptionDecoder final : public RecordDecoder {
 public:
  explicit DescriptionDecoder(const Kind& kind)
      : kind_(kind), shape_(kind.descriptions.value()), rows_(shape_.fields) {}

  Decoded decode(const stream::Record& record) override {
    no_event_ = {};
    no_event_.verdict = stream::Reading::Verdict::rejected;
    try {
      text_ = commands::encode(command_in(record));
      return {.readings = {&no_event_, 1}, .original = text_, .is_command = true};
    } catch (const BadRequest& refusal) {
      no_event_.cause = "command";
      no_event_.reason = text_ = refusal.what();
      return {.readings = {&no_event_, 1}, .original = record.value};
    }
  }

 private:
  commands::Describe command_in(const stream::Record& record) {
    const auto cells = rows_.decode(record);
    if (!cells) throw BadRequest(cells.error().reason);
    const bool deletes = cells->empty();
    if (deletes && record.key.empty()) throw BadRequest("a deletion needs the key of what it deletes");
    Json body = Json::object();
    for (std::size_t field = 0; field < cells->size(); ++field) {
      if (!(*cells)[field].empty()) body[shape_.fields[field].name] = (*cells)[field];
    }
    commands::Describe command =
        commands::Describe::of(*commands::find_command(kind_, shape_.collection, deletes),
                               record.key.empty() ? shape_.id_of(body) : std::string(record.key), body);
    std::ignore = command.for_kind(kind_);
    return command;
  }

  const Kind& kind_;
  const DescriptionShape& shape_;
  stream::RowDecoder rows_;
  std::string text_;
  stream::Reading no_event_;
};

}  // namespace

std::unique_ptr<RecordDecoder> make_description_decoder(const ModelSpec& spec) {
  return std::make_unique<DescriptionDecoder>(*spec.kind);
}

std::unique_ptr<RecordDecoder> make_topic_decoder(const ModelSpec& spec) {
  return std::make_unique<TopicDecoder>(spec);
}

std::unique_ptr<RecordDecoder> make_inbox_decoder(const ModelSpec& spec) {
  return std::make_unique<InboxDecoder>(spec);
}

}  // namespace freshet::engine

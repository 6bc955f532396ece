#include "daemon/engine/input/record_decoder.hpp"

#include <nlohmann/json.hpp>

#include "daemon/engine/input/description_body.hpp"
#include "daemon/engine/journal/canonical_event.hpp"
#include "daemon/engine/journal/commands.hpp"
#include "daemon/engine/journal/inbox.hpp"
#include "stream/input/decoder.hpp"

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
  explicit DescriptionDecoder(const ModelSpec& spec)
      : kind_(*spec.kind),
        shape_(kind_.descriptions.value()),
        unless_given_(Json::parse(shape_.unless_given)),
        rows_(shape_.as_event(), spec.description_input) {}

  [[nodiscard]] bool describes() const override { return true; }

  Decoded decode(const stream::Record& record) override {
    no_event_ = {};
    no_event_.verdict = stream::Reading::Verdict::rejected;
    try {
      const auto row = rows_.decode(record);
      if (!row) throw BadRequest(row.error().reason);
      if (row->meaning != Row::Meaning::skipped) {
        text_ = commands::encode(command_for(*row));
        return {.readings = {&no_event_, 1}, .original = text_, .is_command = true};
      }
      no_event_.verdict = stream::Reading::Verdict::skipped;
      no_event_.cause = "description";
    } catch (const BadRequest& refusal) {
      no_event_.cause = "command";
      no_event_.reason = text_ = refusal.what();
    }
    return {.readings = {&no_event_, 1}, .original = record.value};
  }

 private:
  using Row = stream::RowDecoder::Row;

  [[nodiscard]] commands::Describe command_for(const Row& row) const {
    const bool deletes = row.meaning == Row::Meaning::deleted;
    if (row.id.empty() && (deletes || shape_.id_of == nullptr)) {
      throw BadRequest(deletes ? "a deletion needs the key of what it deletes"
                               : fmt::format("{1} is missing; {0}.fields.{1} can say where it is",
                                             shape_.input_setting, shape_.id.name));
    }
    const CommandSpec& spec =
        *commands::find_command(kind_, shape_.collection, deletes && shape_.for_deletion.empty());
    Json body = description_body(shape_, spec, row.cells);
    if (!deletes) body.insert(unless_given_.begin(), unless_given_.end());
    if (deletes && !spec.remove) body = Json::parse(shape_.for_deletion);
    const std::string id = row.id.empty() ? shape_.id_of(body) : row.id;
    commands::Describe command = commands::Describe::of(spec, id, body);
    if (spec.check != nullptr) spec.check({spec.collection, id, spec.remove, Request({}, std::move(body))});
    return command;
  }

  const Kind& kind_;
  const DescriptionShape& shape_;
  const Json unless_given_;
  stream::RowDecoder rows_;
  std::string text_;
  stream::Reading no_event_;
};

}  // namespace

std::unique_ptr<RecordDecoder> make_description_decoder(const ModelSpec& spec) {
  return std::make_unique<DescriptionDecoder>(spec);
}

std::unique_ptr<RecordDecoder> make_topic_decoder(const ModelSpec& spec) {
  return std::make_unique<TopicDecoder>(spec);
}

std::unique_ptr<RecordDecoder> make_inbox_decoder(const ModelSpec& spec) {
  return std::make_unique<InboxDecoder>(spec);
}

}  // namespace freshet::engine

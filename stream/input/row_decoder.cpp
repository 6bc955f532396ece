#include "stream/input/row_decoder.hpp"

#include "stream/input/envelope.hpp"

namespace freshet::stream {

struct RowDecoder::Parts {
  std::string text_for(const FieldShape& field) {
    Source source = Source::named(field.name);
    for (auto alias = field.aliases.begin(); envelope.find(source).blank() && alias != field.aliases.end();
         ++alias)
      source = Source::named(*alias);
    Value value = envelope.find(source);
    envelope.apply_schema(value);
    Digits digits;
    return value.blank() || value.type == Value::Type::nested ? "" : std::string(text_of(value, digits));
  }

  std::vector<FieldShape> wanted;
  JsonParser parser;
  Envelope envelope;
};

RowDecoder::RowDecoder(std::vector<FieldShape> wanted) : parts_(std::make_unique<Parts>()) {
  parts_->wanted = std::move(wanted);
}

RowDecoder::~RowDecoder() = default;

tl::expected<RowDecoder::Cells, Refusal> RowDecoder::decode(const Record& record) {
  if (record.value.empty()) return Cells{};
  const auto root = parts_->parser.parse(record.value);
  if (!root) return tl::unexpected(root.error());
  simdjson::dom::object object;
  if (root->get(object) != simdjson::SUCCESS)
    return tl::unexpected(Refusal{"json", "the record is not a JSON object"});
  parts_->envelope.reset(object);
  parts_->envelope.unwrap();
  Cells cells;
  if (parts_->envelope.is_deletion()) return cells;
  for (const FieldShape& field : parts_->wanted) cells.push_back(parts_->text_for(field));
  return cells;
}

}  // namespace freshet::stream

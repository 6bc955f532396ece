#include "stream/input/decoder.hpp"

#include <simdjson.h>

namespace freshet::stream {

class Decoder::Implementation {
 public:
  explicit Implementation(EventShape shape) : shape_(std::move(shape)) {}

  const Reading& decode(const Record& record) {
    reading_ = {};
    reading_.ts_ms = record.timestamp_ms;
    if (record.value.empty()) return refuse(Reading::Verdict::skipped, "tombstone");
    simdjson::dom::object object;
    if (parser_.parse(record.value.data(), record.value.size()).get(object) != simdjson::SUCCESS) {
      return refuse(Reading::Verdict::rejected, "json");
    }
    bool wrong = false;
    for (const auto [name, value] : object) {
      if (name == shape_.key.name) wrong |= value.get(reading_.key) != simdjson::SUCCESS;
      if (name == shape_.item.name) wrong |= value.get(reading_.item) != simdjson::SUCCESS;
      if (name == shape_.value.name) wrong |= value.get(reading_.value) != simdjson::SUCCESS;
      if (name == "ts") wrong |= value.get(reading_.ts_ms) != simdjson::SUCCESS;
      if (name == "event_id") wrong |= value.get(reading_.event_id) != simdjson::SUCCESS;
    }
    return wrong || reading_.key.empty() ? refuse(Reading::Verdict::rejected, "missing") : reading_;
  }

 private:
  const Reading& refuse(Reading::Verdict verdict, std::string_view cause) {
    reading_.verdict = verdict;
    reading_.cause = reading_.reason = cause;
    return reading_;
  }

  EventShape shape_;
  simdjson::dom::parser parser_;
  Reading reading_;
};

Decoder::Decoder(const EventShape& shape, const InputSettings& /*settings*/)
    : implementation_(std::make_unique<Implementation>(shape)) {}
Decoder::Decoder(Decoder&&) noexcept = default;
Decoder::~Decoder() = default;

const Reading& Decoder::decode(const Record& record) { return implementation_->decode(record); }

}  // namespace freshet::stream

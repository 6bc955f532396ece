#pragma once

#include <string>
#include <vector>

#include "online_models/core/json_writer.hpp"

namespace freshet {

/// Collects the records that a model publishes, in one buffer.
///
///     if (outbox.wanted()) outbox.open(user, ts_ms).raw(R"(,"user":)").text(user).raw("}");
///
/// Nobody wants them while the journal is replayed. A model's state must not depend on that.
class Outbox {
 public:
  struct Entry {
    std::string_view key;
    std::string_view json;
  };

  explicit Outbox(bool wanted = true) : wanted_(wanted) {}

  [[nodiscard]] bool wanted() const { return wanted_; }

  /// Names the event about to be learned `prefix` + `offset`. The prefix is escaped for JSON, and must
  /// outlive the learning.
  void set_origin(std::string_view prefix, std::int64_t offset) {
    origin_prefix_ = prefix;
    origin_offset_ = offset;
  }

  /// Starts the current event's record with its `id` and `ts`. The caller adds the rest, and the closing
  /// brace.
  JsonWriter& open(std::string_view key, std::int64_t ts_ms) {
    return start(key).raw(origin_prefix_).integer(origin_offset_).raw(R"(","ts":)").integer(ts_ms);
  }

  /// The same for a slot that gathers many events, whose id is `key/ts`, or for a further record
  /// `key/ts/suffix`.
  JsonWriter& open_slot(std::string_view key, std::int64_t ts_ms, std::string_view suffix = "") {
    start(key).escaped(key).raw("/").integer(ts_ms);
    if (!suffix.empty()) writer_.raw("/").raw(suffix);
    return writer_.raw(R"(","ts":)").integer(ts_ms);
  }

  [[nodiscard]] std::size_t size() const { return starts_.size(); }
  [[nodiscard]] std::size_t bytes() const { return writer_.view().size(); }

  [[nodiscard]] Entry operator[](std::size_t record) const {
    const auto [key, json] = starts_[record];
    const std::size_t end = record + 1 < size() ? starts_[record + 1].key : bytes();
    return {writer_.view().substr(key, json - key), writer_.view().substr(json, end - json)};
  }

  void clear() {
    writer_.clear();
    starts_.clear();
  }

 private:
  struct Start {
    std::size_t key;
    std::size_t json;
  };

  JsonWriter& start(std::string_view key) {
    starts_.push_back({bytes(), bytes() + key.size()});
    return writer_.raw(key).raw(R"({"id":")");
  }

  bool wanted_;
  std::string_view origin_prefix_ = "";
  std::int64_t origin_offset_ = 0;
  JsonWriter writer_;
  std::vector<Start> starts_;
};

}  // namespace freshet

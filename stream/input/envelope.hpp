#pragma once

#include <deque>

#include "stream/input/field_map.hpp"
#include "stream/input/json_parser.hpp"
#include "stream/record.hpp"

namespace freshet::stream {

/// Finds the event inside the envelopes of Kafka Connect, Debezium and CloudEvents, which may lie one inside
/// another. Its views last as long as the document and the record. Not thread-safe.
class Envelope {
 public:
  /// Whether a member of this name may make its object an envelope. An object without one needs no `unwrap`.
  static bool is_marker(std::string_view member);
  /// Whether it is a CloudEvent in binary mode, which needs `read_headers`.
  static bool is_in_headers(const Record& record) {
    return !record.headers.empty() && !header_value(record, "ce_specversion").blank();
  }

  /// Starts on a record, taking `root` as the event itself.
  void reset(simdjson::dom::object root);
  void unwrap();
  void read_headers(const Record& record);

  [[nodiscard]] simdjson::dom::object event() const { return layers_[depth_ - 1]; }
  [[nodiscard]] bool wrapped() const { return depth_ > 1; }
  /// Whether it is a delete, or any other change that brings no row.
  [[nodiscard]] bool is_deletion() const { return deletion_; }
  /// Whether it is a delete, and `event()` is what it tells of the row that went.
  [[nodiscard]] bool has_deleted_row() const { return has_deleted_row_; }
  /// Whether it is a CloudEvent whose data is in base64 or a text.
  [[nodiscard]] bool is_opaque() const { return opaque_; }

  /// A pointer is tried from the outside in, and a name from the inside out.
  [[nodiscard]] Value find(const Source& source) const;
  /// The elements of the array that `find` would lead to.
  [[nodiscard]] std::vector<Value> elements(const Source& source) const;
  /// Reads a member of the event as its Connect schema says: decimals in base64, and times with a unit.
  void apply_schema(Value& value);
  /// Gives the envelope's time and id to an event without its own.
  void fill_in(Fields& fields, const InputSettings& settings);

 private:
  bool unwrap_connect();
  bool unwrap_debezium();
  bool unwrap_cloud_event();
  bool enter(std::string_view member);
  void read_decimal(Value& value, std::string_view base64, std::int64_t scale);

  /// A Debezium change in a CloudEvent is wrapped four times.
  std::array<simdjson::dom::object, 5> layers_;
  std::size_t depth_ = 0;
  std::optional<simdjson::dom::element> schema_;  ///< Of `event()`.
  bool deletion_ = false;
  bool has_deleted_row_ = false;
  bool opaque_ = false;
  Value time_;
  std::string_view cloud_source_;
  std::string_view cloud_id_;
  std::string event_id_;
  std::deque<std::string> decimals_;
};

}  // namespace freshet::stream

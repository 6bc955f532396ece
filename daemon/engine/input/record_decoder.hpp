#pragma once

#include "daemon/engine/spec/model_spec.hpp"
#include "stream/record.hpp"

namespace freshet::engine {

/// Tells what the records of one kind of input hold. For one thread.
class RecordDecoder {
 public:
  /// Its views last until the next record is decoded.
  struct Decoded {
    /// At least one, in order. None if the record cannot be read yet: it is then offered again.
    std::span<const stream::Reading> readings;
    std::string_view awaited{};   ///< Without readings: what it waits for, such as a schema.
    std::string_view original{};  ///< A command; or what to show of a rejected one, which views the record.
    bool is_command = false;
  };

  virtual ~RecordDecoder() = default;
  /// Whether its commands all describe things. They may come by the million, and in no order with events.
  [[nodiscard]] virtual bool describes() const { return false; }
  virtual Decoded decode(const stream::Record& record) = 0;
};

/// For a model's input topics, by its `input` block.
std::unique_ptr<RecordDecoder> make_topic_decoder(const ModelSpec& spec);
/// For a model's `description_topics`.
std::unique_ptr<RecordDecoder> make_description_decoder(const ModelSpec& spec);
/// For the topics that Freshet writes for its shards: the inbox, and those that all read.
std::unique_ptr<RecordDecoder> make_inbox_decoder(const ModelSpec& spec);

}  // namespace freshet::engine

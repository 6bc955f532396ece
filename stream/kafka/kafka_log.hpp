#pragma once

#include <optional>

#include "stream/log.hpp"

namespace freshet::stream {

using Properties = std::map<std::string, std::string>;

struct KafkaSettings {
  std::string brokers;
  Properties properties;  ///< librdkafka's own, given to every client.
  /// About the most memory that a reader's queues and a writer's take together.
  std::size_t queue_bytes = std::size_t{192} << 20;
};

/// Why a property cannot be used: librdkafka does not know it, or it would break a guarantee.
std::optional<std::string> refuse_kafka_property(const std::string& name, const std::string& value);

/// Connects lazily. Throws LogRefusal if the properties cannot be used.
std::unique_ptr<Log> open_kafka_log(KafkaSettings settings);

}  // namespace freshet::stream

#pragma once

#include <optional>

#include "stream/log.hpp"

namespace freshet::stream {

using Properties = std::map<std::string, std::string>;

struct KafkaSettings {
  std::string brokers;
  Properties properties;  ///< librdkafka's own, given to every client.
};

/// Why a property cannot be used: librdkafka does not know it, or it would break a guarantee.
std::optional<std::string> refuse_kafka_property(const std::string& name, const std::string& value);

/// Connects lazily. Throws LogRefusal if the properties cannot be used.
std::unique_ptr<Log> open_kafka_log(KafkaSettings settings);

}  // namespace freshet::stream

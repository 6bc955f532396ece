#pragma once

#include <atomic>

#include "stream/kafka/kafka_log.hpp"

/// The parts of the Kafka log that have a client of their own. See Log for what each must do.
namespace freshet::stream::kafka {

std::unique_ptr<Reader> make_reader(const KafkaSettings& settings, const std::vector<Position>& positions,
                                    Wakeup& wakeup);

/// `batch_bytes` is the size of the largest batch of records that the topics take.
std::unique_ptr<Writer> make_writer(const KafkaSettings& settings, const std::string& name,
                                    std::size_t batch_bytes, const std::atomic<bool>& stopping);

std::unique_ptr<Membership> make_membership(const KafkaSettings& settings, const GroupOptions& options,
                                            std::function<void()> changed);

using Appender = std::function<std::map<int, std::int64_t>(
    const std::string& topic, std::span<const Outgoing>, std::size_t batch_bytes)>;
Appender make_appender(const KafkaSettings& settings, const std::atomic<bool>& stopping);

}  // namespace freshet::stream::kafka

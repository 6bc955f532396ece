#include <condition_variable>
#include <thread>

#include "stream/kafka/client.hpp"
#include "stream/kafka/parts.hpp"

namespace freshet::stream::kafka {
namespace {

/// The delivery reports of one call to append.
class Deliveries {
 public:
  void report(const rd_kafka_message_t& message) {
    const std::scoped_lock lock(mutex_);
    if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR) error = message.err;
    last_offsets[message.partition] = message.offset;
    if (++reported_ == awaited_) all_reported_.notify_one();
  }

  void await(std::size_t count) {
    std::unique_lock lock(mutex_);
    awaited_ = count;
    all_reported_.wait(lock, [&] { return reported_ == count; });
  }

  rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::map<int, std::int64_t> last_offsets;

 private:
  std::mutex mutex_;
  std::condition_variable all_reported_;
  std::size_t reported_ = 0;
  std::size_t awaited_ = 0;
};

Properties appender_defaults(const KafkaSettings& settings) {
  Properties defaults = producer_defaults(settings);
  defaults.insert({{"linger.ms", "0.2"}, {"message.timeout.ms", "15000"}});
  return defaults;
}

class Producer {
 public:
  Producer(const KafkaSettings& settings, std::size_t batch_bytes, const std::atomic<bool>& stopping)
      : client_(RD_KAFKA_PRODUCER, settings, appender_defaults(settings), batch_limit(batch_bytes),
                [](rd_kafka_conf_t* conf) {
                  rd_kafka_conf_set_dr_msg_cb(conf,
                                              [](rd_kafka_t*, const rd_kafka_message_t* message, void*) {
                                                static_cast<Deliveries*>(message->_private)->report(*message);
                                              });
                }),
        stopping_(stopping),
        poller_([this](const std::stop_token& stop) { poll(stop); }) {}

  [[nodiscard]] bool broken() const {
    return rd_kafka_fatal_error(client_.get(), nullptr, 0) != RD_KAFKA_RESP_ERR_NO_ERROR;
  }

  std::map<int, std::int64_t> append(const std::string& topic, std::span<const Outgoing> records) {
    Deliveries deliveries;
    std::size_t queued = 0;
    try {
      client_.produce(topic, records, &deliveries, queued, stopping_);
    } catch (const LogError&) {
      deliveries.await(queued);
      throw;
    }
    deliveries.await(queued);
    client_.check(deliveries.error, "write to " + topic);
    for (auto& [partition, last] : deliveries.last_offsets) {
      if (last >= 0) continue;
      // A retry that the broker had already stored is reported without its offset.
      std::int64_t low = 0;
      client_.check(rd_kafka_query_watermark_offsets(client_.get(), topic.c_str(), partition, &low, &last,
                                                     kRequestTimeoutMs),
                    "find the end of " + topic);
      --last;
    }
    return deliveries.last_offsets;
  }

 private:
  void poll(const std::stop_token& stop) {
    constexpr int kPollMs = 100;
    constexpr int kPollsAfterStopping = 20;
    for (int quiet_polls = 0; !stop.stop_requested();) {
      quiet_polls = rd_kafka_poll(client_.get(), kPollMs) == 0 && stopping_ ? quiet_polls + 1 : 0;
      if (quiet_polls > kPollsAfterStopping)
        rd_kafka_purge(client_.get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    }
  }

  Client client_;
  const std::atomic<bool>& stopping_;
  std::jthread poller_;
};

}  // namespace

Appender make_appender(const KafkaSettings& settings, const std::atomic<bool>& stopping) {
  struct Shared {
    std::mutex mutex;
    std::map<std::size_t, std::shared_ptr<Producer>> producers;  // librdkafka has one limit for all topics.
  };
  return [&, shared = std::make_shared<Shared>()](const std::string& topic, std::span<const Outgoing> records,
                                                  std::size_t batch_bytes) {
    std::unique_lock lock(shared->mutex);
    std::shared_ptr<Producer>& kept = shared->producers[batch_bytes];
    if (!kept || kept->broken()) kept = std::make_shared<Producer>(settings, batch_bytes, stopping);
    const std::shared_ptr<Producer> producer = kept;
    lock.unlock();
    return producer->append(topic, records);
  };
}

}  // namespace freshet::stream::kafka

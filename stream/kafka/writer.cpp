#include <utility>

#include "stream/kafka/client.hpp"
#include "stream/kafka/parts.hpp"

namespace freshet::stream::kafka {
namespace {

Properties writer_defaults() {
  Properties defaults = producer_defaults();
  // Committing flushes, so lingering delays nothing and makes for fewer requests.
  defaults.insert({{"linger.ms", "50"}, {"transaction.timeout.ms", "60000"}, {"retry.backoff.ms", "20"}});
  return defaults;
}

class KafkaWriter final : public Writer {
 public:
  KafkaWriter(const KafkaSettings& settings, const std::string& name, const std::atomic<bool>& stopping)
      : client_(RD_KAFKA_PRODUCER, settings, writer_defaults(), {{"transactional.id", name}}),
        stopping_(stopping) {
    // Without a connection, librdkafka looks for the coordinator only every half second.
    const rd_kafka_metadata_t* metadata = nullptr;
    client_.check(rd_kafka_metadata(client_.get(), 0, nullptr, &metadata, kRequestTimeoutMs), "reach Kafka");
    rd_kafka_metadata_destroy(metadata);
    // Few tries: a right to take over that was granted long ago may since have passed to another.
    settle(rd_kafka_init_transactions, "take over as " + name, 5);
  }

  void write(const std::string& topic, std::span<const Outgoing> records) override {
    if (!std::exchange(open_, true)) {
      if (const ErrorPointer error{rd_kafka_begin_transaction(client_.get())})
        fail(error, "begin a transaction");
    }
    std::size_t queued = 0;
    client_.produce(topic, records, nullptr, queued, stopping_);
  }

  void commit() override {
    if (std::exchange(open_, false)) settle(rd_kafka_commit_transaction, "commit", 60);
  }

 private:
  /// A call that timed out may yet succeed, and is resumed by calling again.
  void settle(rd_kafka_error_t* (*call)(rd_kafka_t*, int), const std::string& action, int tries) {
    constexpr int kTryMs = 2000;
    while (const ErrorPointer error{call(client_.get(), kTryMs)}) {
      if (rd_kafka_error_is_retriable(error.get()) == 0 || stopping_ || --tries == 0) fail(error, action);
    }
  }

  [[noreturn]] void fail(const ErrorPointer& error, const std::string& action) {
    client_.fail(rd_kafka_error_code(error.get()), action, rd_kafka_error_string(error.get()));
  }

  Client client_;
  const std::atomic<bool>& stopping_;
  bool open_ = false;
};

}  // namespace

std::unique_ptr<Writer> make_writer(const KafkaSettings& settings, const std::string& name,
                                    const std::atomic<bool>& stopping) {
  return std::make_unique<KafkaWriter>(settings, name, stopping);
}

}  // namespace freshet::stream::kafka

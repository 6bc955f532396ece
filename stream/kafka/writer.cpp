#include <utility>

#include "stream/kafka/client.hpp"
#include "stream/kafka/parts.hpp"

namespace freshet::stream::kafka {
namespace {

Properties writer_defaults(const KafkaSettings& settings) {
  Properties defaults = producer_defaults(settings);
  // Committing flushes, so lingering delays nothing and makes for fewer requests.
  defaults.insert({{"linger.ms", "50"}, {"transaction.timeout.ms", "60000"}, {"retry.backoff.ms", "20"}});
  return defaults;
}

Properties writer_requirements(const std::string& name, std::size_t batch_bytes) {
  Properties required = batch_limit(batch_bytes);
  required.insert({{"transactional.id", name}, {"delivery.report.only.error", "true"}});
  return required;
}

class KafkaWriter final : public Writer {
 public:
  KafkaWriter(const KafkaSettings& settings, const std::string& name, std::size_t batch_bytes,
              const std::atomic<bool>& stopping)
      : client_(RD_KAFKA_PRODUCER, settings, writer_defaults(settings),
                writer_requirements(name, batch_bytes),
                [](rd_kafka_conf_t* conf) { rd_kafka_conf_set_dr_msg_cb(conf, note_undelivered); }),
        stopping_(stopping),
        record_limit_(batch_bytes - kBatchOverheadBytes) {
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
    try {
      client_.produce(topic, records, this, queued, stopping_);
    } catch (const LogError&) {
      fail_if_undelivered();
      throw;
    }
  }

  void commit() override {
    if (std::exchange(open_, false)) settle(rd_kafka_commit_transaction, "commit", 60);
  }

  [[nodiscard]] std::size_t record_limit() const override { return record_limit_; }

 private:
  static void note_undelivered(rd_kafka_t*, const rd_kafka_message_t* message, void*) {
    auto& writer = *static_cast<KafkaWriter*>(message->_private);
    const bool purged =
        message->err == RD_KAFKA_RESP_ERR__PURGE_QUEUE || message->err == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT;
    if (!purged && !writer.undelivered_)
      writer.undelivered_ = {message->err, rd_kafka_topic_name(message->rkt)};
  }

  /// The first record that a broker refused is the cause. All later errors only say that the transaction
  /// failed.
  void fail_if_undelivered() {
    rd_kafka_poll(client_.get(), 0);
    if (undelivered_) client_.fail(undelivered_->first, "write to " + undelivered_->second);
  }

  /// A call that timed out may yet succeed, and is resumed by calling again.
  void settle(rd_kafka_error_t* (*call)(rd_kafka_t*, int), const std::string& action, int tries) {
    constexpr int kTryMs = 2000;
    while (const ErrorPointer error{call(client_.get(), kTryMs)}) {
      if (rd_kafka_error_is_retriable(error.get()) == 0 || stopping_ || --tries == 0) fail(error, action);
    }
  }

  [[noreturn]] void fail(const ErrorPointer& error, const std::string& action) {
    fail_if_undelivered();
    client_.fail(rd_kafka_error_code(error.get()), action, rd_kafka_error_string(error.get()));
  }

  std::optional<std::pair<rd_kafka_resp_err_t, std::string>> undelivered_;
  Client client_;
  const std::atomic<bool>& stopping_;
  std::size_t record_limit_;
  bool open_ = false;
};

}  // namespace

std::unique_ptr<Writer> make_writer(const KafkaSettings& settings, const std::string& name,
                                    std::size_t batch_bytes, const std::atomic<bool>& stopping) {
  return std::make_unique<KafkaWriter>(settings, name, batch_bytes, stopping);
}

}  // namespace freshet::stream::kafka

// The ceiling for Kafka to Kafka: librdkafka alone, copying one topic to another in transactions.
// It prints "ready" when it starts to read, and ends after COUNT records.

#include <librdkafka/rdkafka.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
constexpr int kTimeoutMs = 60'000;
constexpr auto kLongestTransaction = std::chrono::milliseconds(100);

void require(bool holds, const char* problem) {
  if (holds) return;
  std::fprintf(stderr, "pass-through: %s\n", problem);
  std::exit(1);
}

void require(rd_kafka_error_t* error) { require(error == nullptr, rd_kafka_error_string(error)); }

rd_kafka_t* connect(rd_kafka_type_t type, const char* brokers,
                    std::map<std::string, std::string> properties) {
  properties.insert({{"bootstrap.servers", brokers}, {"socket.nagle.disable", "true"}, {"log_level", "3"}});
  std::string error(512, '\0');
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  for (const auto& [name, value] : properties)
    require(
        rd_kafka_conf_set(conf, name.c_str(), value.c_str(), error.data(), error.size()) == RD_KAFKA_CONF_OK,
        error.c_str());
  rd_kafka_t* client = rd_kafka_new(type, conf, error.data(), error.size());
  require(client != nullptr, error.c_str());
  return client;
}

/// Returns how many records it moved. With `wait`, it waits a little for the first.
long copy_batch(rd_kafka_queue_t* from, rd_kafka_topic_t* to, bool wait) {
  static std::vector<rd_kafka_message_t*> messages(1000);
  static std::vector<rd_kafka_message_t> copies;
  const long count =
      rd_kafka_consume_batch_queue(from, wait ? 100 : 0, messages.data(), wait ? 1 : messages.size());
  copies.assign(count, {});
  for (long i = 0; i < count; ++i) {
    require(messages[i]->err == RD_KAFKA_RESP_ERR_NO_ERROR, "cannot read");
    copies[i].key = messages[i]->key;
    copies[i].key_len = messages[i]->key_len;
    copies[i].payload = messages[i]->payload;
    copies[i].len = messages[i]->len;
  }
  require(rd_kafka_produce_batch(to, 0, RD_KAFKA_MSG_F_COPY, copies.data(), static_cast<int>(count)) == count,
          "cannot write");
  for (long i = 0; i < count; ++i) rd_kafka_message_destroy(messages[i]);
  return count;
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 6, "usage: bench_pass_through BROKERS FROM PARTITIONS TO COUNT");
  rd_kafka_t* consumer = connect(
      RD_KAFKA_CONSUMER, argv[1],
      {{"fetch.queue.backoff.ms", "5"}, {"fetch.wait.max.ms", "100"}, {"enable.auto.offset.store", "false"}});
  rd_kafka_t* producer = connect(RD_KAFKA_PRODUCER, argv[1],
                                 {{"transactional.id", argv[4]},
                                  {"linger.ms", "50"},
                                  {"retry.backoff.ms", "20"},
                                  {"batch.num.messages", "100000"},
                                  {"queue.buffering.max.messages", "0"}});
  require(rd_kafka_init_transactions(producer, kTimeoutMs));
  rd_kafka_topic_t* input = rd_kafka_topic_new(consumer, argv[2], nullptr);
  rd_kafka_topic_t* output = rd_kafka_topic_new(producer, argv[4], nullptr);
  rd_kafka_queue_t* queue = rd_kafka_queue_new(consumer);
  for (int partition = 0; partition < std::atoi(argv[3]); ++partition)
    rd_kafka_consume_start_queue(input, partition, 0, queue);
  std::puts("ready");
  std::fflush(stdout);

  for (long left = std::atol(argv[5]); left > 0;) {
    require(rd_kafka_begin_transaction(producer));
    long moved = 0;
    while (moved == 0) moved = copy_batch(queue, output, true);
    for (const auto deadline = Clock::now() + kLongestTransaction; moved > 0;
         moved = Clock::now() < deadline ? copy_batch(queue, output, false) : 0)
      left -= moved;
    require(rd_kafka_commit_transaction(producer, kTimeoutMs));
  }
  std::_Exit(0);
}

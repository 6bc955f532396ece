#pragma once

#include <librdkafka/rdkafka.h>

#include <atomic>
#include <mutex>

#include "stream/kafka/kafka_log.hpp"

/// What all of the Kafka log's parts need from librdkafka.
namespace freshet::stream::kafka {

/// Long enough for a busy cluster, and short enough that stopping never hangs on an absent one.
constexpr int kRequestTimeoutMs = 5000;

template <auto Destroy>
struct Destroyer {
  template <class T>
  void operator()(T* object) const {
    Destroy(object);
  }
};
template <class T, auto Destroy>
using Owned = std::unique_ptr<T, Destroyer<Destroy>>;

using ErrorPointer = Owned<rd_kafka_error_t, rd_kafka_error_destroy>;
using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;
using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;

PartitionList list_of(const std::vector<Position>& positions);
std::vector<Partition> partitions_in(const rd_kafka_topic_partition_list_t& list);

/// One librdkafka handle. Thread-safe.
class Client {
 public:
  using Configure = std::function<void(rd_kafka_conf_t*)>;

  /// The user's properties override `defaults`, and `required` overrides both. Callbacks get this as their
  /// opaque.
  Client(rd_kafka_type_t type, const KafkaSettings& settings, const Properties& defaults,
         const Properties& required, const Configure& configure = nullptr);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  [[nodiscard]] rd_kafka_t* get() const { return handle_; }
  /// Lives as long as the client.
  rd_kafka_topic_t* topic(const std::string& name);

  /// Throws LogRefusal or LogError, adding what the connection last complained of.
  [[noreturn]] void fail(rd_kafka_resp_err_t error, std::string_view action, std::string_view detail = "");
  void check(rd_kafka_resp_err_t error, std::string_view action) {
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) fail(error, action);
  }

  /// Queues records, waiting while the queue is full. Their delivery reports carry `opaque`.
  /// `queued` counts those that were taken, also if a later one fails.
  void produce(const std::string& topic_name, std::span<const Outgoing> records, void* opaque,
               std::size_t& queued, const std::atomic<bool>& stopping);

 private:
  static void on_error(rd_kafka_t* handle, int error, const char* reason, void* opaque);

  rd_kafka_t* handle_ = nullptr;
  std::mutex mutex_;
  std::map<std::string, rd_kafka_topic_t*> topics_;
  rd_kafka_resp_err_t connection_error_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::string connection_complaint_;
};

/// What every producer here runs with, unless the user says otherwise.
Properties producer_defaults(const KafkaSettings& settings);
/// What keeps a producer's batches within `batch_bytes`.
Properties batch_limit(std::size_t batch_bytes);

}  // namespace freshet::stream::kafka

#include <fmt/format.h>

#include <cstring>
#include <deque>
#include <memory_resource>

#include "stream/kafka/client.hpp"
#include "stream/kafka/parts.hpp"

namespace freshet::stream::kafka {
namespace {

constexpr std::size_t kRecordsPerFetch = 256;

/// A small record takes several times its size once librdkafka has unpacked it, and a whole fetch may land on
/// a queue that is all but full. The queues are shared out, so memory does not grow with the partitions.
Properties reader_defaults(std::size_t queue_bytes, std::size_t partitions) {
  const auto share = [partitions](std::size_t total, std::size_t least) {
    return std::to_string(std::max(total / partitions, least));
  };
  return {{"queued.min.messages", share(queue_bytes / 1000, 500)},
          {"queued.max.messages.kbytes", share(queue_bytes / 6 >> 10, 128)},
          {"max.partition.fetch.bytes", share(queue_bytes / 48, 65'536)},
          {"fetch.max.bytes", std::to_string(queue_bytes / 24)},
          {"fetch.wait.max.ms", "100"},
          {"fetch.queue.backoff.ms", "5"},
          {"consume.callback.max.messages", std::to_string(kRecordsPerFetch)}};
}

/// Copies of messages, which may outlive their client.
class CopiedRecords {
 public:
  CopiedRecords() { records.reserve(kRecordsPerFetch); }

  void add(const rd_kafka_message_t& message) {
    records.push_back({keep(message.key, message.key_len), keep(message.payload, message.len), message.offset,
                       rd_kafka_message_timestamp(&message, nullptr), keep_headers(message)});
  }

  std::vector<Record> records;

 private:
  std::string_view keep(const void* data, std::size_t size) {
    if (size == 0) return {};
    return {static_cast<const char*>(std::memcpy(bytes_.allocate(size, 1), data, size)), size};
  }

  std::span<const Header> keep_headers(const rd_kafka_message_t& message) {
    rd_kafka_headers_t* headers = nullptr;
    if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return {};
    const std::size_t count = rd_kafka_header_cnt(headers);
    const std::span kept(std::pmr::polymorphic_allocator<Header>(&bytes_).allocate(count), count);
    for (std::size_t i = 0; i < count; ++i) {
      const char* name = nullptr;
      const void* value = nullptr;
      std::size_t size = 0;
      rd_kafka_header_get_all(headers, i, &name, &value, &size);
      kept[i] = {keep(name, std::strlen(name)), keep(value, size)};
    }
    return kept;
  }

  std::array<char, 24'576> first_block_;
  std::pmr::monotonic_buffer_resource bytes_{first_block_.data(), first_block_.size()};
};

/// Reads one partition by the simple consumer, which needs no group and gives it a queue of its own.
class PartitionConsumer {
 public:
  PartitionConsumer(Client& client, const Position& from, Wakeup& wakeup)
      : client_(client),
        partition_(from.partition),
        topic_(client.topic(partition_.topic)),
        queue_(rd_kafka_queue_get_partition(client.get(), partition_.topic.c_str(), partition_.number)),
        position_(list_of({from})),
        next_(from.offset) {
    const auto notify = [](rd_kafka_t*, void* opaque) { static_cast<Wakeup*>(opaque)->notify(); };
    rd_kafka_queue_cb_event_enable(queue_.get(), notify, &wakeup);
    if (rd_kafka_consume_start(topic_, partition_.number, next_) != 0) error_ = rd_kafka_last_error();
  }
  PartitionConsumer(const PartitionConsumer&) = delete;
  PartitionConsumer& operator=(const PartitionConsumer&) = delete;

  ~PartitionConsumer() {
    rd_kafka_queue_cb_event_enable(queue_.get(), nullptr, nullptr);
    rd_kafka_consume_stop(topic_, partition_.number);
    // What is queued refers to the partition. If its topic has been deleted nothing else drops it, and
    // destroying the client would wait for ever.
    while (rd_kafka_queue_length(queue_.get()) > 0) Event(rd_kafka_queue_poll(queue_.get(), 0)).reset();
  }

  Fetch fetch() {
    const auto take = [](rd_kafka_message_t* message, void* opaque) {
      static_cast<PartitionConsumer*>(opaque)->take(*message);
    };
    rd_kafka_consume_callback(topic_, partition_.number, 0, take, this);
    std::int64_t low = 0;
    std::int64_t high = RD_KAFKA_OFFSET_INVALID;
    rd_kafka_get_watermark_offsets(client_.get(), partition_.topic.c_str(), partition_.number, &low, &high);
    if (next_ < high && sound()) pass_transaction_markers();
    // The end is signalled a whole fetch late, and never while records keep coming.
    Fetch fetch{{}, next_, std::max(high, next_), end_signalled_ || (high >= 0 && next_ >= high)};
    if (copied_) {
      fetch.records = copied_->records;
      fetch.storage = std::move(copied_);
      return fetch;
    }
    if (error_ != RD_KAFKA_RESP_ERR_NO_ERROR)
      client_.fail(error_, fmt::format("read {}/{} at {}", partition_.topic, partition_.number, next_));
    rd_kafka_poll(client_.get(), 0);
    fetch.lost = lost_;
    return fetch;
  }

 private:
  [[nodiscard]] bool sound() const { return !lost_ && error_ == RD_KAFKA_RESP_ERR_NO_ERROR; }

  void pass_transaction_markers() {
    rd_kafka_position(client_.get(), position_.get());
    next_ = std::max(next_, position_->elems[0].offset);
  }

  void take(const rd_kafka_message_t& message) {
    if (!sound()) return;
    switch (message.err) {
      case RD_KAFKA_RESP_ERR_NO_ERROR:
        if (message.offset < next_) return;
        next_ = message.offset + 1;
        end_signalled_ = false;
        if (!copied_) copied_ = std::make_shared<CopiedRecords>();
        return copied_->add(message);
      case RD_KAFKA_RESP_ERR__PARTITION_EOF:
        next_ = std::max(next_, message.offset);
        end_signalled_ = true;
        return;
      case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
      case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE:
      case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
      case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
      case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
        lost_ = true;
        return;
      default:
        error_ = message.err;
    }
  }

  Client& client_;
  Partition partition_;
  rd_kafka_topic_t* topic_;
  Queue queue_;
  PartitionList position_;
  std::int64_t next_;
  bool end_signalled_ = false;
  bool lost_ = false;
  rd_kafka_resp_err_t error_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::shared_ptr<CopiedRecords> copied_;  // During a fetch.
};

class KafkaReader final : public Reader {
 public:
  KafkaReader(const KafkaSettings& settings, const std::vector<Position>& positions, Wakeup& wakeup)
      : client_(RD_KAFKA_CONSUMER, settings, reader_defaults(settings.queue_bytes, positions.size()),
                {{"enable.partition.eof", "true"},
                 {"message.max.bytes", "1000"},  // It limits no reader, but a fetch may not be smaller.
                 {"auto.offset.reset", "error"},
                 {"fetch.error.backoff.ms", std::to_string(kPauseAfterLossMs)},
                 {"isolation.level", "read_committed"},
                 {"enable.auto.commit", "false"},
                 {"auto.commit.enable", "false"},
                 {"enable.auto.offset.store", "false"}}) {
    for (const Position& position : positions) consumers_.emplace_back(client_, position, wakeup);
  }

  Fetch fetch(std::size_t index) override { return consumers_[index].fetch(); }

 private:
  Client client_;
  std::deque<PartitionConsumer> consumers_;
};

}  // namespace

std::unique_ptr<Reader> make_reader(const KafkaSettings& settings, const std::vector<Position>& positions,
                                    Wakeup& wakeup) {
  return std::make_unique<KafkaReader>(settings, positions, wakeup);
}

}  // namespace freshet::stream::kafka

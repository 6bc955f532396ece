#include <fmt/format.h>

#include <cstring>
#include <deque>
#include <memory_resource>
#include <utility>

#include "stream/kafka/client.hpp"
#include "stream/kafka/parts.hpp"

namespace freshet::stream::kafka {
namespace {

/// The queues are shared out among the lanes, so that memory does not grow with the number of partitions.
Properties reader_defaults(std::size_t lanes) {
  const auto share = [lanes](std::size_t total, std::size_t least) {
    return std::to_string(std::max(total / lanes, least));
  };
  return {{"queued.min.messages", share(200'000, 500)},
          {"queued.max.messages.kbytes", share(32'768, 128)},
          {"max.partition.fetch.bytes", share(std::size_t{4} << 20, 65'536)},
          {"fetch.max.bytes", "8388608"},
          {"fetch.wait.max.ms", "100"},
          {"fetch.queue.backoff.ms", "5"},
          {"consume.callback.max.messages", "256"}};
}

/// Uses the simple consumer, which needs no group and gives each partition a queue of its own.
class KafkaReader final : public Reader {
 public:
  KafkaReader(const KafkaSettings& settings, const std::vector<Position>& positions, Wakeup& wakeup)
      : client_(RD_KAFKA_CONSUMER, settings, reader_defaults(positions.size()),
                {{"enable.partition.eof", "true"},
                 {"auto.offset.reset", "error"},
                 {"fetch.error.backoff.ms", std::to_string(kPauseAfterLossMs)},
                 {"isolation.level", "read_committed"},
                 {"enable.auto.commit", "false"},
                 {"auto.commit.enable", "false"},
                 {"enable.auto.offset.store", "false"}}) {
    for (const auto& [partition, offset] : positions) {
      Lane& lane = lanes_.emplace_back(partition, client_.topic(partition.topic), offset);
      lane.queue.reset(
          rd_kafka_queue_get_partition(client_.get(), partition.topic.c_str(), partition.number));
      const auto notify = [](rd_kafka_t*, void* opaque) { static_cast<Wakeup*>(opaque)->notify(); };
      rd_kafka_queue_cb_event_enable(lane.queue.get(), notify, &wakeup);
      if (rd_kafka_consume_start(lane.topic, partition.number, offset) != 0)
        lane.error = rd_kafka_last_error();
    }
  }

  ~KafkaReader() override {
    for (Lane& lane : lanes_) {
      rd_kafka_queue_cb_event_enable(lane.queue.get(), nullptr, nullptr);
      rd_kafka_consume_stop(lane.topic, lane.partition.number);
    }
  }

  Fetch fetch(std::size_t number) override {
    Lane& lane = lanes_[number];
    lane.records.clear();
    lane.bytes.release();
    const auto take = [](rd_kafka_message_t* message, void* opaque) {
      static_cast<Lane*>(opaque)->take(*message);
    };
    rd_kafka_consume_callback(lane.topic, lane.partition.number, 0, take, &lane);

    std::int64_t low = 0;
    std::int64_t high = RD_KAFKA_OFFSET_INVALID;
    rd_kafka_get_watermark_offsets(client_.get(), lane.partition.topic.c_str(), lane.partition.number, &low,
                                   &high);
    // The end is signalled a whole fetch late, and never while records keep coming. So once all that was
    // there at first has been read, trust the watermark, less a transaction's marker.
    if (lane.first_high < 0) lane.first_high = high;
    lane.has_reached_end |= lane.first_high >= 0 && lane.next >= lane.first_high;
    const bool at_end =
        lane.end_signalled || (high >= 0 && high - lane.next <= (lane.has_reached_end ? 1 : 0));
    if (lane.records.empty() && lane.error != RD_KAFKA_RESP_ERR_NO_ERROR) {
      client_.fail(lane.error,
                   fmt::format("read {}/{} at {}", lane.partition.topic, lane.partition.number, lane.next));
    }
    if (lane.records.empty()) rd_kafka_poll(client_.get(), 0);
    return {lane.records, lane.next, std::max(high, lane.next), at_end, lane.lost && lane.records.empty()};
  }

 private:
  struct Lane {
    Lane(Partition which, rd_kafka_topic_t* handle, std::int64_t offset)
        : partition(std::move(which)), topic(handle), next(offset) {}

    std::string_view keep(const void* data, std::size_t size) {
      if (size == 0) return {};
      return {static_cast<const char*>(std::memcpy(bytes.allocate(size, 1), data, size)), size};
    }

    std::span<const Header> keep_headers(const rd_kafka_message_t& message) {
      rd_kafka_headers_t* headers = nullptr;
      if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return {};
      const std::size_t count = rd_kafka_header_cnt(headers);
      const std::span kept(std::pmr::polymorphic_allocator<Header>(&bytes).allocate(count), count);
      for (std::size_t i = 0; i < count; ++i) {
        const char* name = nullptr;
        const void* value = nullptr;
        std::size_t size = 0;
        rd_kafka_header_get_all(headers, i, &name, &value, &size);
        kept[i] = {keep(name, std::strlen(name)), keep(value, size)};
      }
      return kept;
    }

    void take(const rd_kafka_message_t& message) {
      if (lost || error != RD_KAFKA_RESP_ERR_NO_ERROR) return;
      switch (message.err) {
        case RD_KAFKA_RESP_ERR_NO_ERROR:
          if (message.offset < next) return;
          next = message.offset + 1;
          end_signalled = false;
          records.push_back({keep(message.key, message.key_len), keep(message.payload, message.len),
                             message.offset, rd_kafka_message_timestamp(&message, nullptr),
                             keep_headers(message)});
          return;
        case RD_KAFKA_RESP_ERR__PARTITION_EOF:
          next = std::max(next, message.offset);
          end_signalled = has_reached_end = true;
          return;
        case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
        case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE:
        case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
        case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
        case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
          lost = true;
          return;
        default:
          error = message.err;
      }
    }

    Partition partition;
    rd_kafka_topic_t* topic;
    std::int64_t next;
    Queue queue;
    std::int64_t first_high = RD_KAFKA_OFFSET_INVALID;
    bool end_signalled = false;
    bool has_reached_end = false;
    bool lost = false;
    rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;
    std::vector<Record> records;
    std::array<char, 32768> first_block;
    std::pmr::monotonic_buffer_resource bytes{first_block.data(), first_block.size()};
  };

  Client client_;
  std::deque<Lane> lanes_;
};

}  // namespace

std::unique_ptr<Reader> make_reader(const KafkaSettings& settings, const std::vector<Position>& lanes,
                                    Wakeup& wakeup) {
  return std::make_unique<KafkaReader>(settings, lanes, wakeup);
}

}  // namespace freshet::stream::kafka

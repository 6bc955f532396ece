#include <spdlog/spdlog.h>

#include <thread>
#include <utility>

#include "stream/kafka/client.hpp"
#include "stream/kafka/parts.hpp"

namespace freshet::stream::kafka {
namespace {

/// Subscribes only to be given partitions, and never fetches them.
class KafkaMembership final : public Membership {
 public:
  KafkaMembership(const KafkaSettings& settings, GroupOptions options, std::function<void()> changed)
      : options_(std::move(options)),
        changed_(std::move(changed)),
        // A heartbeat is how the others learn that a member has left, so it bounds the handover.
        client_(RD_KAFKA_CONSUMER, settings, {{"heartbeat.interval.ms", "300"}},
                {{"group.id", options_.group},
                 {"client.id", options_.label},
                 {"session.timeout.ms", std::to_string(options_.session_timeout_ms)},
                 {"max.poll.interval.ms", std::to_string(2 * options_.session_timeout_ms)},
                 {"partition.assignment.strategy", "roundrobin"},
                 {"enable.auto.commit", "false"}},
                [](rd_kafka_conf_t* conf) { rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_REBALANCE); }),
        queue_(rd_kafka_queue_get_consumer(client_.get())),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  [[nodiscard]] Assignment assignment() const override {
    const std::scoped_lock lock(mutex_);
    Assignment assignment = assignment_;
    assignment.current = assignment.current && !was_frozen();
    return assignment;
  }

  void renew(std::uint64_t round) override {
    const std::scoped_lock lock(mutex_);
    if (round == assignment_.round && assignment_.current) ask_again();
  }

  void subscribe(std::vector<std::string> topics) override {
    const std::scoped_lock lock(mutex_);
    options_.topics = std::move(topics);
    ask_again();
    rd_kafka_queue_yield(queue_.get());
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int kPollMs = 100;

  /// After so long a pause the group may have moved on, and librdkafka may not have noticed yet.
  [[nodiscard]] bool was_frozen() const {
    return Clock::now() - polled_at_ > std::chrono::milliseconds(options_.session_timeout_ms * 2 / 3);
  }

  void ask_again() {
    assignment_.current = false;
    subscribe_ = true;
  }

  void run(const std::stop_token& stop) {
    rd_kafka_poll_set_consumer(client_.get());
    while (!stop.stop_requested()) {
      std::unique_lock lock(mutex_);
      if (was_frozen()) ask_again();
      polled_at_ = Clock::now();
      std::vector<Position> topics;
      if (std::exchange(subscribe_, false)) {
        for (const std::string& topic : options_.topics) topics.push_back({{topic, RD_KAFKA_PARTITION_UA}});
      }
      lock.unlock();
      if (!topics.empty()) rd_kafka_subscribe(client_.get(), list_of(topics).get());
      serve_event();
    }
    const ErrorPointer failed(rd_kafka_consumer_close_queue(client_.get(), queue_.get()));
    const auto deadline = Clock::now() + std::chrono::seconds(2);
    while (!failed && rd_kafka_consumer_closed(client_.get()) == 0 && Clock::now() < deadline)
      serve_event(10);
  }

  void serve_event(int wait_ms = kPollMs) {
    const Event event(rd_kafka_queue_poll(queue_.get(), wait_ms));
    if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_ERROR) {
      // Each connection complains for itself; "all brokers are down" sums them up.
      const bool minor = rd_kafka_event_error(event.get()) == RD_KAFKA_RESP_ERR__TRANSPORT;
      spdlog::log(minor ? spdlog::level::debug : spdlog::level::warn, "group {}: {}", options_.group,
                  rd_kafka_event_error_string(event.get()));
    }
    if (rd_kafka_event_type(event.get()) != RD_KAFKA_EVENT_REBALANCE) return;
    const bool assigned = rd_kafka_event_error(event.get()) == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    rd_kafka_assign(client_.get(), assigned ? list_of({}).get() : nullptr);
    std::unique_lock lock(mutex_);
    assignment_.current = assigned && !subscribe_ && !was_frozen();
    if (!assignment_.current) return;
    ++assignment_.round;
    assignment_.partitions = partitions_in(*rd_kafka_event_topic_partition_list(event.get()));
    lock.unlock();
    changed_();
  }

  GroupOptions options_;
  std::function<void()> changed_;
  Client client_;
  Queue queue_;
  mutable std::mutex mutex_;
  Assignment assignment_;
  bool subscribe_ = true;
  Clock::time_point polled_at_ = Clock::now();
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Membership> make_membership(const KafkaSettings& settings, const GroupOptions& options,
                                            std::function<void()> changed) {
  return std::make_unique<KafkaMembership>(settings, options, std::move(changed));
}

}  // namespace freshet::stream::kafka

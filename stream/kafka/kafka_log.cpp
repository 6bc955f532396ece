#include "stream/kafka/kafka_log.hpp"

#include "stream/kafka/admin.hpp"
#include "stream/kafka/parts.hpp"

namespace freshet::stream {
namespace {

class KafkaLog final : public Log {
 public:
  explicit KafkaLog(KafkaSettings settings)
      : settings_(std::move(settings)),
        admin_(settings_),
        append_(kafka::make_appender(settings_, stopping_)) {}

  std::string identity() override { return admin_.cluster_id(); }
  int partition_count(const std::string& topic) override { return admin_.partition_count(topic); }
  std::string topic_id(const std::string& topic) override { return admin_.topic_id(topic); }
  int ensure_topic(const std::string& topic, int partitions, Retention retention) override {
    return admin_.ensure_topic(topic, partitions, retention);
  }
  void check_topic(const std::string& topic, Retention retention) override {
    admin_.check_topic(topic, retention);
  }
  Extent extent(const Partition& partition) override { return admin_.extent(partition); }
  void trim(const Position& position) override { admin_.trim(position); }

  std::unique_ptr<Reader> read(const std::vector<Position>& lanes, Wakeup& wakeup) override {
    return kafka::make_reader(settings_, lanes, wakeup);
  }
  std::unique_ptr<Writer> fence(const std::string& writer) override {
    return kafka::make_writer(settings_, writer, stopping_);
  }
  std::map<int, std::int64_t> append(const std::string& topic, std::span<const Outgoing> records) override {
    return append_(topic, records);
  }

  std::unique_ptr<Membership> join(const GroupOptions& options, std::function<void()> changed) override {
    return kafka::make_membership(settings_, options, std::move(changed));
  }
  std::vector<Member> members(const std::string& group) override { return admin_.members(group); }
  void report_progress(const std::string& group, const std::vector<Position>& positions) override {
    admin_.report_progress(group, positions);
  }

  void stop_retrying() override { stopping_ = true; }

 private:
  KafkaSettings settings_;
  std::atomic<bool> stopping_ = false;
  kafka::Admin admin_;
  kafka::Appender append_;
};

}  // namespace

std::unique_ptr<Log> open_kafka_log(KafkaSettings settings) {
  return std::make_unique<KafkaLog>(std::move(settings));
}

}  // namespace freshet::stream

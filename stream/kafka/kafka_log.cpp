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
  void check_new_topic(const std::string& name) override { admin_.check_new_topic(name); }
  void check_trim(const std::string& topic) override { admin_.check_trim(topic); }
  std::size_t record_limit(const std::string& topic) override {
    return batch_bytes(topic) - kafka::kBatchOverheadBytes;
  }

  Extent extent(const Partition& partition) override { return admin_.extent(partition); }
  std::vector<std::int64_t> ends(const std::vector<Partition>& partitions) override {
    return admin_.ends(partitions);
  }
  void trim(const Position& position) override { admin_.trim(position); }

  std::unique_ptr<Reader> read(const std::vector<Position>& positions, Wakeup& wakeup) override {
    return kafka::make_reader(settings_, positions, wakeup);
  }
  std::unique_ptr<Writer> fence(const std::string& writer, const std::vector<std::string>& topics) override {
    forget_limits();  // The last writer may have failed because one was lowered.
    std::size_t least = kUsualRecordLimit + kafka::kBatchOverheadBytes;
    for (const std::string& topic : topics) least = std::min(least, batch_bytes(topic));
    return kafka::make_writer(settings_, writer, least, stopping_);
  }
  std::map<int, std::int64_t> append(const std::string& topic, std::span<const Outgoing> records) override {
    try {
      return append_(topic, records, batch_bytes(topic));
    } catch (const LogError&) {
      forget_limits();
      throw;
    }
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
  std::size_t batch_bytes(const std::string& topic) {
    std::unique_lock lock(mutex_);
    if (const auto known = batch_bytes_.find(topic); known != batch_bytes_.end()) return known->second;
    lock.unlock();
    const std::size_t bytes = admin_.batch_bytes(topic);
    lock.lock();
    return batch_bytes_[topic] = bytes;
  }

  void forget_limits() {
    const std::scoped_lock lock(mutex_);
    batch_bytes_.clear();
  }

  KafkaSettings settings_;
  std::atomic<bool> stopping_ = false;
  kafka::Admin admin_;
  kafka::Appender append_;
  std::mutex mutex_;
  std::map<std::string, std::size_t> batch_bytes_;
};

}  // namespace

std::unique_ptr<Log> open_kafka_log(KafkaSettings settings) {
  return std::make_unique<KafkaLog>(std::move(settings));
}

}  // namespace freshet::stream

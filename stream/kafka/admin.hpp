#pragma once

#include "stream/kafka/client.hpp"

namespace freshet::stream::kafka {

/// What a batch of one record takes beside the record's key and value, and more.
constexpr std::size_t kBatchOverheadBytes = 1000;

/// Asks about and changes topics and groups. Thread-safe; see Log for what each call must do.
class Admin {
 public:
  explicit Admin(const KafkaSettings& settings);

  std::string cluster_id();
  int partition_count(const std::string& topic);
  std::string topic_id(const std::string& topic);
  int ensure_topic(const std::string& topic, int partitions, Retention retention);
  void check_topic(const std::string& topic, Retention retention);
  void check_new_topic(const std::string& name);
  void check_trim(const std::string& topic);
  /// The size of the largest batch of records that the topic takes, and that the user's properties allow.
  /// Throws LogRefusal if that is too small.
  std::size_t batch_bytes(const std::string& topic);
  Extent extent(const Partition& partition);
  std::vector<std::int64_t> ends(const std::vector<Partition>& partitions);
  void trim(const Position& position);
  std::vector<Member> members(const std::string& group);
  void report_progress(const std::string& group, const std::vector<Position>& positions);

 private:
  using Send = std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>;
  using Metadata = Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>;

  /// Of one topic, or with none only of the brokers.
  Metadata metadata(rd_kafka_topic_t* topic);
  std::vector<Member> describe_group(const std::string& group);
  Event request(const std::string& action, const Send& send);
  void check_topic_result(const rd_kafka_topic_result_t* result, const std::string& action);
  void create_topic(const std::string& topic, int partitions, Retention retention,
                    bool only_validate = false);
  void grow_topic(const std::string& topic, int partitions);
  void delete_topic(const std::string& topic);
  void delete_records(const Position& position);
  Properties settings_of(const std::string& topic);
  void require_kept_until_trimmed(const std::string& topic);

  Client client_;
  Queue progress_replies_;
  std::size_t most_batch_bytes_;
};

}  // namespace freshet::stream::kafka

#include "stream/kafka/admin.hpp"

#include <spdlog/spdlog.h>

#include <array>
#include <thread>
#include <utility>

namespace freshet::stream::kafka {
namespace {

constexpr int kWantedReplicas = 3;

using Options = Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy>;

/// A system's librdkafka crashes if a request to a group's coordinator times out and the coordinator then
/// comes back (its bug 4605). So those get the longest time that it allows, and we stop waiting by ourselves.
void outlast_outage(rd_kafka_AdminOptions_t* options) {
  constexpr int kLongestTimeoutMs = 3'600'000;
  rd_kafka_AdminOptions_set_request_timeout(options, kLongestTimeoutMs, nullptr, 0);
}

/// Without these, the broker would delete or compact away state that is still needed.
const Properties& kept_until_trimmed() {
  static const Properties settings{
      {"cleanup.policy", "delete"}, {"retention.ms", "-1"}, {"retention.bytes", "-1"}};
  return settings;
}

/// Repeats a call for as long as news may take to reach every broker, or a coordinator to load.
template <class Call>
auto with_patience(const Call& call) {
  constexpr auto kPause = std::chrono::milliseconds(20);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(kRequestTimeoutMs);
  for (;; std::this_thread::sleep_for(kPause)) {
    try {
      return call();
    } catch (const LogRefusal&) {
      throw;
    } catch (const LogError&) {
      if (std::chrono::steady_clock::now() > deadline) throw;
    }
  }
}

}  // namespace

Admin::Admin(const KafkaSettings& settings)
    : client_(RD_KAFKA_CONSUMER, settings, {}, {{"isolation.level", "read_committed"}}),
      progress_replies_(rd_kafka_queue_new(client_.get())),
      most_batch_bytes_(kUsualRecordLimit + kBatchOverheadBytes) {
  if (const auto own = settings.properties.find("message.max.bytes"); own != settings.properties.end())
    most_batch_bytes_ = std::min<std::size_t>(most_batch_bytes_, std::stoull(own->second));
}

Admin::Metadata Admin::metadata(rd_kafka_topic_t* topic) {
  const rd_kafka_metadata_t* metadata = nullptr;
  client_.check(rd_kafka_metadata(client_.get(), 0, topic, &metadata, kRequestTimeoutMs), "reach Kafka");
  rd_kafka_poll(client_.get(), 0);
  return Metadata(metadata);
}

std::string Admin::cluster_id() {
  metadata(nullptr);
  char* id = rd_kafka_clusterid(client_.get(), kRequestTimeoutMs);
  if (id == nullptr) throw LogError("Kafka does not tell its cluster id");
  std::string copy = id;
  rd_kafka_mem_free(client_.get(), id);
  return copy;
}

int Admin::partition_count(const std::string& topic) {
  const Metadata found = metadata(client_.topic(topic));
  if (found->topic_cnt == 0 || found->topics[0].err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return 0;
  client_.check(found->topics[0].err, "look up the topic " + topic);
  return found->topics[0].partition_cnt;
}

Event Admin::request(const std::string& action, const Send& send) {
  const Queue queue(rd_kafka_queue_new(client_.get()));
  const Options options(rd_kafka_AdminOptions_new(client_.get(), RD_KAFKA_ADMIN_OP_ANY));
  rd_kafka_AdminOptions_set_request_timeout(options.get(), 2 * kRequestTimeoutMs, nullptr, 0);
  rd_kafka_AdminOptions_set_operation_timeout(options.get(), kRequestTimeoutMs, nullptr, 0);
  send(options.get(), queue.get());
  Event reply(rd_kafka_queue_poll(queue.get(), 3 * kRequestTimeoutMs));
  client_.check(reply ? rd_kafka_event_error(reply.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT, action);
  return reply;
}

std::string Admin::topic_id(const std::string& topic) {
  const char* name = topic.c_str();
  const Owned<rd_kafka_TopicCollection_t, rd_kafka_TopicCollection_destroy> names(
      rd_kafka_TopicCollection_of_topic_names(&name, 1));
  const std::string action = "look up the topic " + topic;
  const Event reply = request(action, [&](auto options, auto queue) {
    rd_kafka_DescribeTopics(client_.get(), names.get(), options, queue);
  });
  std::size_t count = 0;
  const rd_kafka_TopicDescription_t* described = *rd_kafka_DescribeTopics_result_topics(reply.get(), &count);
  const auto error = rd_kafka_error_code(rd_kafka_TopicDescription_error(described));
  if (error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return "";
  client_.check(error, action);
  return rd_kafka_Uuid_base64str(rd_kafka_TopicDescription_topic_id(described));
}

void Admin::check_topic_result(const rd_kafka_topic_result_t* result, const std::string& action) {
  const auto error = rd_kafka_topic_result_error(result);
  // Another instance may have been quicker.
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR || error == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS ||
      error == RD_KAFKA_RESP_ERR_INVALID_PARTITIONS) {
    return;
  }
  const char* detail = rd_kafka_topic_result_error_string(result);
  client_.fail(error, action, detail == nullptr ? "" : detail);
}

void Admin::create_topic(const std::string& topic, int partitions, Retention retention, bool only_validate) {
  const int replicas = std::min(kWantedReplicas, metadata(nullptr)->broker_cnt);
  std::array<char, 256> error{};
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> created(rd_kafka_NewTopic_new(
      topic.c_str(), partitions > 0 ? partitions : -1, replicas, error.data(), error.size()));
  if (!created) throw LogRefusal(error.data());
  Properties settings{{"min.insync.replicas", replicas < kWantedReplicas ? "1" : "2"}};
  if (retention == Retention::until_trimmed) {
    settings.insert(kept_until_trimmed().begin(), kept_until_trimmed().end());
    settings.insert({"segment.ms", "3600000"});  // Trimmed records leave the disk a segment at a time.
  }
  for (const auto& [name, value] : settings)
    rd_kafka_NewTopic_set_config(created.get(), name.c_str(), value.c_str());
  const std::string action = "create the topic " + topic;
  const Event reply = request(action, [&, list = created.get()](auto options, auto queue) mutable {
    rd_kafka_AdminOptions_set_validate_only(options, only_validate ? 1 : 0, nullptr, 0);
    rd_kafka_CreateTopics(client_.get(), &list, 1, options, queue);
  });
  std::size_t count = 0;
  check_topic_result(*rd_kafka_CreateTopics_result_topics(reply.get(), &count), action);
}

void Admin::grow_topic(const std::string& topic, int partitions) {
  const Owned<rd_kafka_NewPartitions_t, rd_kafka_NewPartitions_destroy> grown(
      rd_kafka_NewPartitions_new(topic.c_str(), static_cast<std::size_t>(partitions), nullptr, 0));
  const std::string action = "add partitions to " + topic;
  const Event reply = request(action, [&, list = grown.get()](auto options, auto queue) mutable {
    rd_kafka_CreatePartitions(client_.get(), &list, 1, options, queue);
  });
  std::size_t count = 0;
  check_topic_result(*rd_kafka_CreatePartitions_result_topics(reply.get(), &count), action);
}

void Admin::delete_topic(const std::string& topic) {
  const Owned<rd_kafka_DeleteTopic_t, rd_kafka_DeleteTopic_destroy> deletion(
      rd_kafka_DeleteTopic_new(topic.c_str()));
  request("delete the topic " + topic, [&, list = deletion.get()](auto options, auto queue) mutable {
    rd_kafka_DeleteTopics(client_.get(), &list, 1, options, queue);
  });
}

Properties Admin::settings_of(const std::string& topic) {
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
  const std::string action = "read the settings of " + topic;
  const Event reply = request(action, [&, list = resource.get()](auto options, auto queue) mutable {
    rd_kafka_DescribeConfigs(client_.get(), &list, 1, options, queue);
  });
  std::size_t count = 0;
  const rd_kafka_ConfigResource_t* described =
      *rd_kafka_DescribeConfigs_result_resources(reply.get(), &count);
  client_.check(rd_kafka_ConfigResource_error(described), action);
  const rd_kafka_ConfigEntry_t** entries = rd_kafka_ConfigResource_configs(described, &count);
  Properties settings;
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    if (const char* value = rd_kafka_ConfigEntry_value(entry))
      settings[rd_kafka_ConfigEntry_name(entry)] = value;
  }
  return settings;
}

void Admin::require_kept_until_trimmed(const std::string& topic) {
  for (const auto& [name, value] : settings_of(topic)) {
    const auto wanted = kept_until_trimmed().find(name);
    if (wanted == kept_until_trimmed().end() || wanted->second == value) continue;
    throw LogRefusal(fmt::format("the topic {0} has {1}={2}, which would lose state: set {1}={3}", topic,
                                 name, value, wanted->second));
  }
}

std::size_t Admin::batch_bytes(const std::string& topic) {
  constexpr std::size_t kLeastBatchBytes = std::size_t{256} << 10;
  static_assert(kLeastRecordLimit + kBatchOverheadBytes <= kLeastBatchBytes);
  if (most_batch_bytes_ < kLeastBatchBytes)
    throw LogRefusal(fmt::format("kafka.properties.message.max.bytes must be at least {}", kLeastBatchBytes));
  Properties settings;
  try {
    settings = settings_of(topic);
  } catch (const LogRefusal&) {
    return kLeastBatchBytes;  // The right to write a topic does not bring the right to read its settings.
  }
  const auto limit = settings.find("max.message.bytes");
  const std::size_t bytes = limit == settings.end() ? most_batch_bytes_ : std::stoull(limit->second);
  if (bytes < kLeastBatchBytes) {
    throw LogRefusal(
        fmt::format("the topic {} takes records of at most {} bytes, and Freshet needs {}: raise its "
                    "max.message.bytes, or the brokers' message.max.bytes",
                    topic, bytes, kLeastBatchBytes));
  }
  return std::min(bytes, most_batch_bytes_);
}

int Admin::ensure_topic(const std::string& topic, int partitions, Retention retention) {
  const int before = partition_count(topic);
  if (before == 0) create_topic(topic, partitions, retention);
  return with_patience([&] {
    const int count = partition_count(topic);
    if (count > 0 && count < partitions) grow_topic(topic, partitions);
    if (count < std::max(partitions, 1)) throw LogError(fmt::format("the topic {} has yet to appear", topic));
    for (int number = before; number < count; ++number) extent({topic, number});
    if (retention == Retention::until_trimmed) require_kept_until_trimmed(topic);
    return count;
  });
}

void Admin::check_topic(const std::string& topic, Retention retention) {
  if (partition_count(topic) == 0) return create_topic(topic, 1, retention, true);
  batch_bytes(topic);
  if (retention != Retention::until_trimmed) return;
  require_kept_until_trimmed(topic);
  check_trim(topic);
}

void Admin::check_new_topic(const std::string& name) {
  ensure_topic(name, 1, Retention::until_trimmed);
  try {
    check_topic(name, Retention::until_trimmed);
  } catch (const LogError&) {
    delete_topic(name);
    throw;
  }
  delete_topic(name);
}

void Admin::check_trim(const std::string& topic) { delete_records({{topic, 0}, 0}); }

Extent Admin::extent(const Partition& partition) {
  bool refresh = false;
  return with_patience([&] {
    if (std::exchange(refresh, true)) partition_count(partition.topic);  // The leader may have changed.
    Extent extent;
    client_.check(rd_kafka_query_watermark_offsets(client_.get(), partition.topic.c_str(), partition.number,
                                                   &extent.low, &extent.high, kRequestTimeoutMs),
                  fmt::format("find the end of {}/{}", partition.topic, partition.number));
    return extent;
  });
}

std::vector<std::int64_t> Admin::ends(const std::vector<Partition>& partitions) {
  std::vector<Position> newest;
  newest.reserve(partitions.size());
  for (const Partition& partition : partitions) newest.push_back({partition, RD_KAFKA_OFFSET_END});
  const PartitionList list = list_of(newest);
  client_.check(rd_kafka_offsets_for_times(client_.get(), list.get(), kRequestTimeoutMs / 2),
                "find the ends of the input's partitions");
  std::vector<std::int64_t> offsets;
  for (const auto& entry : std::span(list->elems, partitions.size())) {
    if (entry.err != RD_KAFKA_RESP_ERR_NO_ERROR)
      client_.fail(entry.err, fmt::format("find the end of {}/{}", entry.topic, entry.partition));
    offsets.push_back(entry.offset);
  }
  return offsets;
}

void Admin::trim(const Position& position) {
  if (extent(position.partition).low < position.offset) delete_records(position);
}

void Admin::delete_records(const Position& position) {
  const Owned<rd_kafka_DeleteRecords_t, rd_kafka_DeleteRecords_destroy> deletion(
      rd_kafka_DeleteRecords_new(list_of({position}).get()));
  const std::string action = "trim " + position.partition.topic;
  const Event reply = request(action, [&, list = deletion.get()](auto options, auto queue) mutable {
    rd_kafka_DeleteRecords(client_.get(), &list, 1, options, queue);
  });
  client_.check(rd_kafka_DeleteRecords_result_offsets(reply.get())->elems[0].err, action);
}

std::vector<Member> Admin::members(const std::string& group) {
  return with_patience([&] { return describe_group(group); });
}

std::vector<Member> Admin::describe_group(const std::string& group) {
  const std::string action = "describe the group " + group;
  const Event reply = request(action, [&, name = group.c_str()](auto options, auto queue) mutable {
    outlast_outage(options);
    rd_kafka_DescribeConsumerGroups(client_.get(), &name, 1, options, queue);
  });
  std::size_t count = 0;
  const auto* described = *rd_kafka_DescribeConsumerGroups_result_groups(reply.get(), &count);
  if (const rd_kafka_error_t* error = rd_kafka_ConsumerGroupDescription_error(described)) {
    if (rd_kafka_error_code(error) == RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND) return {};
    client_.fail(rd_kafka_error_code(error), action);
  }
  std::vector<Member> members;
  for (std::size_t i = 0; i < rd_kafka_ConsumerGroupDescription_member_count(described); ++i) {
    const rd_kafka_MemberDescription_t* member = rd_kafka_ConsumerGroupDescription_member(described, i);
    const auto* partitions =
        rd_kafka_MemberAssignment_partitions(rd_kafka_MemberDescription_assignment(member));
    members.push_back({rd_kafka_MemberDescription_client_id(member),
                       partitions == nullptr ? std::vector<Partition>() : partitions_in(*partitions)});
  }
  return members;
}

void Admin::report_progress(const std::string& group, const std::vector<Position>& positions) {
  while (const Event earlier{rd_kafka_queue_poll(progress_replies_.get(), 0)}) {
    if (rd_kafka_event_error(earlier.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) {
      spdlog::debug("cannot report offsets: {}", rd_kafka_event_error_string(earlier.get()));
    }
  }
  const Owned<rd_kafka_AlterConsumerGroupOffsets_t, rd_kafka_AlterConsumerGroupOffsets_destroy> offsets(
      rd_kafka_AlterConsumerGroupOffsets_new(group.c_str(), list_of(positions).get()));
  auto* list = offsets.get();
  const Options options(rd_kafka_AdminOptions_new(client_.get(), RD_KAFKA_ADMIN_OP_ANY));
  outlast_outage(options.get());
  rd_kafka_AlterConsumerGroupOffsets(client_.get(), &list, 1, options.get(), progress_replies_.get());
}

}  // namespace freshet::stream::kafka

#include "stream/kafka/client.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <thread>

namespace freshet::stream {
namespace {

using Conf = kafka::Owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using ErrorText = std::array<char, 512>;

std::optional<std::string> set_property(rd_kafka_conf_t* conf, const std::string& name,
                                        const std::string& value) {
  ErrorText error{};
  if (rd_kafka_conf_set(conf, name.c_str(), value.c_str(), error.data(), error.size()) == RD_KAFKA_CONF_OK)
    return {};
  return error.data();
}

bool is_refusal(rd_kafka_resp_err_t error) {
  switch (error) {
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
    case RD_KAFKA_RESP_ERR__SSL:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
      return true;
    default:
      return false;
  }
}

}  // namespace

std::optional<std::string> refuse_kafka_property(const std::string& name, const std::string& value) {
  // An empty list allows no value.
  static const std::map<std::string, std::vector<std::string>> guarded{
      {"acks", {"all", "-1"}},
      {"request.required.acks", {"all", "-1"}},
      {"allow.auto.create.topics", {"false"}},
      {"auto.commit.enable", {"false"}},
      {"enable.auto.commit", {"false"}},
      {"enable.idempotence", {"true"}},
      {"isolation.level", {"read_committed"}},
      {"auto.offset.reset", {"error"}},
      {"enable.partition.eof", {"true"}},
      {"delivery.report.only.error", {"false"}},
      {"group.id", {}},
      {"group.instance.id", {}},
      {"group.protocol", {"classic"}},
      {"partition.assignment.strategy", {}},
      {"transactional.id", {}},
  };
  if (name == "bootstrap.servers" || name == "metadata.broker.list") return "set kafka.brokers instead";
  if (name == "session.timeout.ms") return "set cluster.session_timeout instead";
  const auto guard = guarded.find(name.starts_with("topic.") ? name.substr(name.find('.') + 1) : name);
  if (guard != guarded.end() && std::ranges::find(guard->second, value) == guard->second.end()) {
    return "is set by Freshet, since another value could lose or repeat events";
  }
  return set_property(Conf(rd_kafka_conf_new()).get(), name, value);
}

namespace kafka {

PartitionList list_of(const std::vector<Position>& positions) {
  PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(positions.size())));
  for (const auto& [partition, offset] : positions) {
    rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number)->offset = offset;
  }
  return list;
}

std::vector<Partition> partitions_in(const rd_kafka_topic_partition_list_t& list) {
  std::vector<Partition> partitions;
  for (const auto& entry : std::span(list.elems, static_cast<std::size_t>(list.cnt))) {
    partitions.push_back({entry.topic, entry.partition});
  }
  return partitions;
}

Properties producer_defaults(const KafkaSettings& settings) {
  // A third of the queues' memory: half for the records' bytes, and half for what librdkafka adds to each.
  constexpr std::size_t kBytesPerMessage = 160;
  const std::size_t half = settings.queue_bytes / 6;
  return {{"enable.idempotence", "true"},
          {"batch.num.messages", "100000"},
          {"queue.buffering.max.messages", std::to_string(half / kBytesPerMessage)},
          {"queue.buffering.max.kbytes", std::to_string(std::max<std::size_t>(half >> 10, 2048))}};
}

Properties batch_limit(std::size_t batch_bytes) {
  return {{"message.max.bytes", std::to_string(batch_bytes)}};
}

Client::Client(rd_kafka_type_t type, const KafkaSettings& settings, const Properties& defaults,
               const Properties& required, const Configure& configure) {
  const Properties common{{"bootstrap.servers", settings.brokers}, {"client.id", "freshet"},
                          {"allow.auto.create.topics", "false"},   {"socket.nagle.disable", "true"},
                          {"socket.keepalive.enable", "true"},     {"reconnect.backoff.max.ms", "1000"}};
  Conf conf(rd_kafka_conf_new());
  for (const Properties* layer : {&common, &defaults, &settings.properties, &required}) {
    for (const auto& [name, value] : *layer) {
      if (const auto problem = set_property(conf.get(), name, value)) throw LogRefusal(*problem);
    }
  }
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_error_cb(conf.get(), on_error);
  // librdkafka retries by itself. What it cannot mend comes back as one error, to be reported once.
  rd_kafka_conf_set_log_cb(conf.get(), [](const rd_kafka_t*, int, const char* facility, const char* message) {
    spdlog::debug("librdkafka {}: {}", facility, message);
  });
  if (configure) configure(conf.get());
  ErrorText error{};
  handle_ = rd_kafka_new(type, conf.get(), error.data(), error.size());
  if (handle_ == nullptr) throw LogRefusal(fmt::format("cannot use kafka.properties: {}", error.data()));
  std::ignore = conf.release();
}

Client::~Client() {
  for (const auto& entry : topics_) rd_kafka_topic_destroy(entry.second);
  rd_kafka_destroy_flags(handle_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

rd_kafka_topic_t* Client::topic(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = topics_.find(name); found != topics_.end()) return found->second;
  rd_kafka_topic_t* created = rd_kafka_topic_new(handle_, name.c_str(), nullptr);
  if (created == nullptr)
    throw LogRefusal(fmt::format("cannot use topic {}: {}", name, rd_kafka_err2str(rd_kafka_last_error())));
  return topics_[name] = created;
}

void Client::on_error(rd_kafka_t*, int error, const char* reason, void* opaque) {
  auto& client = *static_cast<Client*>(opaque);
  const auto code = static_cast<rd_kafka_resp_err_t>(error);
  const std::scoped_lock lock(client.mutex_);
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN ||
      (is_refusal(client.connection_error_) && !is_refusal(code)))
    return;
  client.connection_error_ = code;
  client.connection_complaint_ = reason;
}

void Client::fail(rd_kafka_resp_err_t error, std::string_view action, std::string_view detail) {
  std::string cause(detail.empty() ? rd_kafka_err2str(error) : detail);
  const bool unanswered = error == RD_KAFKA_RESP_ERR__TRANSPORT || error == RD_KAFKA_RESP_ERR__TIMED_OUT ||
                          error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN;
  if (unanswered) {
    rd_kafka_poll(handle_, 0);
    const std::scoped_lock lock(mutex_);
    if (!connection_complaint_.empty()) {
      cause = connection_complaint_.substr(0, connection_complaint_.find(" (after "));
      error = connection_error_;
    }
    // librdkafka repeats a complaint only every 30 s, so keep it; but a refusal is final only once.
    connection_error_ = RD_KAFKA_RESP_ERR__TRANSPORT;
  }
  const std::string message = fmt::format("cannot {}: {}", action, cause);
  if (is_refusal(error)) throw LogRefusal(message);
  throw LogError(message);
}

void Client::produce(const std::string& topic_name, std::span<const Outgoing> records, void* opaque,
                     std::size_t& queued, const std::atomic<bool>& stopping) {
  rd_kafka_topic_t* const target = topic(topic_name);
  // A batch for one partition costs a third of the same records sent one by one.
  std::map<int, std::vector<rd_kafka_message_t>> by_partition;
  for (const Outgoing& record : records) {
    rd_kafka_message_t& message = by_partition[record.partition].emplace_back();
    message.payload = const_cast<char*>(record.value.data());
    message.len = record.value.size();
    message.key = record.key.empty() ? nullptr : const_cast<char*>(record.key.data());
    message.key_len = record.key.size();
    message._private = opaque;
  }
  for (auto& [partition, messages] : by_partition) {
    for (std::span rest(messages); !rest.empty();) {
      const auto taken = static_cast<std::size_t>(rd_kafka_produce_batch(
          target, partition, RD_KAFKA_MSG_F_COPY, rest.data(), static_cast<int>(rest.size())));
      queued += taken;
      if (taken == rest.size()) break;
      const auto failed = std::ranges::find_if(rest, &rd_kafka_message_t::err);
      const bool only_full = failed->err == RD_KAFKA_RESP_ERR__QUEUE_FULL;
      if (!only_full || stopping) fail(failed->err, "write to " + topic_name);
      rest = rest.subspan(taken);
      // Records that failed hold their room until they have been reported.
      if (rd_kafka_poll(handle_, 0) == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
}

}  // namespace kafka
}  // namespace freshet::stream

#include "daemon/engine/journal/erasure_log.hpp"

namespace freshet::engine {
namespace {

void note_ends(stream::Log& log, const std::string& topic, commands::Erase& erase) {
  if (erase.ends.contains(topic)) return;
  std::vector<stream::Partition> partitions(static_cast<std::size_t>(log.partition_count(topic)));
  if (partitions.empty()) return;
  for (int number = 0; number < std::ssize(partitions); ++number) partitions[number] = {topic, number};
  erase.ends[topic] = {log.topic_id(topic), log.ends(partitions)};
}

}  // namespace

commands::Erase record_erasure(stream::Log& log, const Options& options,
                               const std::vector<SpecPointer>& models, const std::string& user) {
  commands::Erase erase{.key_hash = hash_bytes(user), .time_ms = options.clock()};
  for (const SpecPointer& spec : models) {
    note_ends(log, Topics(options.name, spec->name).inbox, erase);
    if (!options.has_topics) continue;
    for (const std::string& topic : spec->topics) note_ends(log, topic, erase);
  }
  const std::string record = commands::encode(erase);
  const std::string topic = Topics(options.name, "").erasures;
  if (log.partition_count(topic) == 0) log.ensure_topic(topic, 1, stream::Retention::until_trimmed);
  log.append(topic, {{{0, "", record}}});
  erase.key = user;
  return erase;
}

void pass_on_erasures(stream::Log& log, const Topics& topics, const Erasures& erasures) {
  constexpr std::size_t kPerAppend = 10'000;
  std::vector<std::string> texts;
  const auto send = [&] {
    std::vector<stream::Outgoing> records;
    records.reserve(texts.size());
    for (const std::string& text : texts) records.push_back({0, "", text});
    if (!records.empty()) log.append(topics.erasures, records);
    texts.clear();
  };
  erasures.for_each([&](std::uint64_t key_hash, const Erasures::Cover& cover) {
    texts.push_back(commands::encode(commands::Erase{.key_hash = key_hash, .time_ms = cover.through_ms}));
    if (texts.size() == kPerAppend) send();
  });
  send();
}

std::optional<Erasure> erasure_for(const ShardState& state, const ShardId& shard,
                                   const commands::Erase& command, const Arrival& record) {
  Erasure erasure{.key_hash = command.key_hash, .time_ms = command.time_ms.value_or(record.record_ms)};
  const bool in_inbox = record.source->role == Source::Role::inbox;
  if (command.ends.empty() && in_inbox) erasure.inbox_end = record.offset;
  // Each shard passes on its own time for the same erasure, and the user may since have come back.
  if (command.ends.empty() && !in_inbox && state.erasures.find(command.key_hash) != nullptr)
    return std::nullopt;

  for (const auto& [topic, ends] : command.ends) {
    if (topic == shard.topics.inbox && ends.id == state.progress.cursors.inbox_id &&
        shard.number < std::ssize(ends.offsets))
      erasure.inbox_end = ends.offsets[shard.number];
    if (std::ranges::count(state.spec->topics, topic) == 0) continue;
    for (int number = shard.number; number < std::ssize(ends.offsets); number += state.lineage.shards)
      erasure.ends.push_back({partition_identity(ends.id, {topic, number}), ends.offsets[number]});
  }
  if (command.key.empty() && !state.erasures.is_new(erasure)) return std::nullopt;
  return erasure;
}

}  // namespace freshet::engine

#include <unistd.h>

#include <nlohmann/json.hpp>
#include <set>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/console.hpp"
#include "daemon/cli/topic_sample.hpp"
#include "daemon/engine/input/record_decoder.hpp"
#include "daemon/engine/service.hpp"
#include "daemon/http/server.hpp"
#include "stream/input/decoder.hpp"

namespace freshet::cli {
namespace {

class Checklist {
 public:
  /// `check` returns what it found, or throws. Returns whether it passed.
  bool run(const std::string& subject, const std::function<std::string()>& check) {
    try {
      print_line(fmt::format("ok    {}: {}", subject, check()));
      return true;
    } catch (const std::runtime_error& error) {
      print_line(fmt::format("FAIL  {}: {}", subject, error.what()));
      ++failures_;
      return false;
    }
  }

  void conclude() const {
    if (failures_ > 0) throw std::runtime_error(fmt::format("{} of the checks failed", failures_));
  }

 private:
  int failures_ = 0;
};

std::string check_folder(const std::filesystem::path& folder) {
  std::filesystem::path nearest = std::filesystem::absolute(folder);
  while (!std::filesystem::exists(nearest)) nearest = nearest.parent_path();
  if (!std::filesystem::is_directory(nearest) || access(nearest.c_str(), W_OK | X_OK) != 0) {
    throw std::runtime_error(nearest.string() + " is not a folder that this user can write to");
  }
  return fmt::format("{} is writable, with {:.1f} GB free", folder.string(),
                     static_cast<double>(std::filesystem::space(nearest).available) / 1e9);
}

constexpr std::int64_t kSample = 200;

std::string check_descriptions(stream::Log& log, const engine::ModelSpec& spec, const std::string& topic) {
  std::set<std::string> fields;
  const auto decoder = engine::make_description_decoder(spec);
  std::size_t accepted = 0;
  std::size_t rejected = 0;
  std::string reason;
  sample_topic(log, topic, kSample, [&](int /*partition*/, const stream::Record& record) {
    const auto decoded = decoder->decode(record);
    accepted += decoded.is_command ? 1 : 0;
    for (const FieldShape& field : spec.kind->descriptions.value().fields) {
      if (decoded.is_command && Json::parse(decoded.original.substr(1)).at("body").contains(field.name))
        fields.insert(field.name);
    }
    if (decoded.is_command || decoded.readings.front().verdict == stream::Reading::Verdict::skipped) return;
    ++rejected;
    reason = decoded.readings.front().reason;
  });
  const std::string found =
      fmt::format("of its newest descriptions {} would be accepted and {} rejected, and they give [{}]",
                  accepted, rejected, fmt::join(fields, ", "));
  if (rejected > accepted) throw std::runtime_error(fmt::format("{} ({})", found, reason));
  return found;
}

std::string check_input(stream::Log& log, const engine::ModelSpec& spec, const std::string& topic) {
  stream::Decoder decoder(spec.kind->fields, spec.input);
  const auto model = spec.make_model();
  std::size_t accepted = 0;
  std::size_t rejected = 0;
  std::string reason;
  const int partitions = log.partition_count(topic);
  if (partitions % spec.shards != 0)
    throw std::runtime_error(
        fmt::format("{} shards cannot share its {} partitions", spec.shards, partitions));
  sample_topic(log, topic, kSample, [&](int partition, const stream::Record& record) {
    const stream::Reading& reading = decoder.decode(record);
    if (reading.verdict == stream::Reading::Verdict::skipped) return;
    std::optional<Refusal> rejection = Refusal{reading.cause, std::string(reading.reason)};
    if (reading.verdict == stream::Reading::Verdict::event) {
      const engine::Lineage place{.shard = partition % spec.shards, .shards = spec.shards};
      rejection = engine::validate(spec, place, *model, engine::event_of(reading, engine::wall_clock_ms()));
    }
    ++(rejection ? rejected : accepted);
    if (rejection) reason = rejection->reason;
  });
  const std::string found =
      fmt::format("{} partitions; of its newest events {} would be accepted and {} rejected", partitions,
                  accepted, rejected);
  if (rejected > accepted)
    throw std::runtime_error(fmt::format("{} ({}); see 'freshet inspect {}'", found, reason, spec.name));
  return found;
}

std::string check_outputs(stream::Log& log, const engine::Topics& topics) {
  for (const std::string& topic : {topics.predictions, topics.rejected})
    log.check_topic(topic, stream::Retention::log_default);
  for (const std::string& topic :
       {topics.inbox, topics.journal, topics.snapshots, topics.manifests, topics.erasures})
    log.check_topic(topic, stream::Retention::until_trimmed);
  // Under names of their own, so that no running shard is fenced or mistaken for one that has run.
  const std::string trial = topics.group + ".check";
  if (log.partition_count(topics.journal) == 0) log.check_new_topic(trial);
  log.fence(trial, {});
  return fmt::format("the topics {}.* are sound or can be created, and trimming and transactions are allowed",
                     topics.group);
}

}  // namespace

void run_check(const Settings& settings, const Arguments&) {
  Checklist checklist;
  http::require_token_off_loopback(settings.http);
  checklist.run("settings", [&] {
    std::vector<std::string> models;
    models.reserve(settings.models.size());
    for (const engine::SpecPointer& spec : settings.models)
      models.push_back(fmt::format("{} ({})", spec->name, spec->method));
    return fmt::to_string(fmt::join(models, ", "));
  });
  checklist.run("data folder", [&] { return check_folder(settings.engine.data_dir); });
  if (settings.kafka.brokers.empty()) return checklist.conclude();

  const auto log = stream::open_kafka_log(settings.kafka);
  if (!checklist.run("brokers", [&] { return "reached the cluster " + log->identity(); }))
    return checklist.conclude();
  checklist.run("group " + settings.engine.name,
                [&] { return fmt::format("{} instances run", log->members(settings.engine.name).size()); });
  for (const engine::SpecPointer& spec : settings.models) {
    for (const std::string& topic : spec->topics) {
      checklist.run(fmt::format("{} reads {}", spec->name, topic),
                    [&] { return check_input(*log, *spec, topic); });
    }
    for (const std::string& topic : spec->description_topics) {
      checklist.run(fmt::format("{} reads {}", spec->name, topic),
                    [&] { return check_descriptions(*log, *spec, topic); });
    }
    checklist.run(spec->name + " writes",
                  [&] { return check_outputs(*log, engine::Topics(settings.engine.name, spec->name)); });
  }
  checklist.conclude();
}

}  // namespace freshet::cli

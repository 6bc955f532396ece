#include "daemon/engine/service.hpp"

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "daemon/engine/journal/inbox.hpp"
#include "online_models/core/settings_reader.hpp"

namespace freshet::engine {
namespace {

/// A member's label is "freshet", the hash of its settings and its URL, with spaces between.
constexpr std::string_view kLabelStart = "freshet ";
constexpr std::size_t kHashDigits = 16;

}  // namespace

Service::Service(stream::Log& log, Options options, std::vector<SpecPointer> specs,
                 std::set<std::string> unreplicated, Observer* observer)
    : log_(log),
      options_(std::move(options)),
      specs_(std::move(specs)),
      unreplicated_(std::move(unreplicated)),
      observer_(observer) {
  std::uint64_t hash = 0;
  for (const SpecPointer& spec : specs_) hash = hash_bytes(spec->name, hash ^ spec->fingerprint);
  settings_hash_ = fmt::format("{:016x}", hash);
  start_up_thread_ = std::jthread([this] {
    try {
      start_up();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      failed_ = true;
    }
  });
}

Service::~Service() { shut_down(); }

void Service::start_up() {
  if (!persist([this] { prepare_models(); })) return;
  prepared_ = true;
  const auto each_shard = [this](const std::function<void(Shard&)>& visit) {
    for (const auto& model : models_) std::ranges::for_each(model->shards, visit);
  };
  each_shard([this](Shard& shard) { shard_threads_.emplace_back([this, &shard] { run_shard(shard); }); });
  // A shard that is assigned before its state is loaded would stand still meanwhile.
  each_shard([this](Shard& shard) { await([&] { return shard.warmed_up(); }); });
  if (stopping_) return;

  stream::GroupOptions group{options_.name,
                             {},
                             fmt::format("{}{} {}", kLabelStart, settings_hash_, options_.url),
                             options_.session_timeout_ms};
  for (const auto& model : models_) group.topics.push_back(model->topics.journal);
  membership_ = log_.join(group, [this, each_shard] {
    wakeup_.notify();
    each_shard([](Shard& shard) { shard.context().wakeup.notify(); });
  });
  if (!await([this] { return membership_->assignment().current; })) return;
  bool agreed = false;
  if (!options_.orders_only && !persist([&] { agreed = agree_on_settings(); })) return;
  each_shard([this](Shard& shard) { shard.set_membership(membership_.get()); });
  if (agreed && !unreplicated_.empty()) {  // Their state is loaded only now.
    each_shard([this](Shard& shard) { await([&] { return !is_loading(shard); }); });
    refuse_conflicts();
  }
  joined_ = true;
}

bool Service::await(const std::function<bool()>& condition) {
  while (!stopping_ && !condition()) wakeup_.wait(std::chrono::milliseconds(5));
  return !stopping_;
}

bool Service::persist(const std::function<void()>& work) {
  for (std::string said; !stopping_; wakeup_.wait(std::chrono::milliseconds(500))) {
    try {
      work();
      return true;
    } catch (const stream::LogRefusal&) {
      throw;
    } catch (const stream::LogError& error) {
      if (std::exchange(said, error.what()) != error.what()) spdlog::warn("waiting for the log: {}", said);
    }
  }
  return false;
}

void Service::prepare_models() {
  models_.clear();
  for (const SpecPointer& spec : specs_) {
    auto model = std::make_unique<RunningModel>(spec, Topics(options_.name, spec->name), std::deque<Shard>(),
                                                spec->make_model());
    const int shards = prepare_topics(*spec, model->topics);
    for (int shard = 0; shard < shards; ++shard) {
      model->shards.emplace_back(log_, options_, spec, shard, shards, !unreplicated_.contains(spec->name),
                                 observer_);
    }
    models_.push_back(std::move(model));
  }
}

/// Returns the number of shards, which is that of the journal's partitions.
int Service::prepare_topics(const ModelSpec& spec, const Topics& topics) {
  const int existing = log_.partition_count(topics.journal);
  int shards = existing == 0 ? spec.shards : existing;
  if (shards != spec.shards) {
    // An instance that was killed stays in the group until its session ends.
    const Stopwatch waited;
    const auto alone = [&] { return instances().empty(); };
    await([&] {
      return alone() || waited.seconds() > 1.5e-3 * static_cast<double>(options_.session_timeout_ms);
    });
    if (!alone()) {
      spdlog::warn(
          "{}: running instances have {} shards, so this one does too. To change that, stop them all first",
          spec.name, existing);
    } else if (spec.shards % existing != 0) {
      throw SettingsError(fmt::format(
          "models.{}.shards is {}, but the model has {}, which can only be multiplied. For fewer, "
          "give the model a new name, under which it learns from nothing",
          spec.name, spec.shards, existing));
    } else {
      shards = spec.shards;
    }
  }
  for (const std::string& topic : {topics.predictions, topics.rejected})
    log_.ensure_topic(topic, 0, stream::Retention::log_default);
  log_.ensure_topic(topics.snapshots, 2 * shards, stream::Retention::until_trimmed);
  for (const std::string& topic : {topics.manifests, topics.inbox, topics.journal}) {
    log_.ensure_topic(topic, shards, stream::Retention::until_trimmed);
  }
  return shards;
}

/// Settings take effect when an instance starts and finds that no other differs: at once for a lone one, and
/// with the last of a rolling restart. So a standby with wrong settings changes nothing, even when it takes
/// over.
bool Service::agree_on_settings() {
  if (!std::ranges::all_of(instances(),
                           [&](const Instance& other) { return other.settings == settings_hash_; })) {
    spdlog::warn(
        "the instances' settings disagree, so the journal's stay in force until an instance starts and finds "
        "that all agree; see /v1/cluster");
    return false;
  }
  refuse_conflicts();
  for (const auto& model : models_) {
    const std::string order = inbox::encode_order({{"op", "settings"}, {"block", model->spec->block}});
    std::vector<stream::Outgoing> records;
    for (const Shard& shard : model->shards) records.push_back({shard.context().shard, "", order});
    log_.append(model->topics.inbox, records);
  }
  return true;
}

void Service::refuse_conflicts() const {
  for (const auto& model : models_) {
    for (const Shard& shard : model->shards) {
      shard.with_state([&](const ShardState& state) {
        if (const auto problem = conflict(*state.spec, *model->spec)) throw SettingsError(*problem);
      });
    }
  }
}

bool Service::is_loading(const Shard& shard) const {
  const ShardContext& context = shard.context();
  return !context.whole() && context.status().problem.empty() &&
         std::ranges::count(membership_->assignment().partitions, context.journal) > 0;
}

void Service::run_shard(Shard& shard) {
  ShardContext& context = shard.context();
  while (!context.stopping) {
    if (const auto pause = shard.step(); pause.count() > 0) context.wakeup.wait(pause);
  }
  shard.stop();
}

void Service::shut_down() {
  if (stopping_.exchange(true)) return;
  log_.stop_retrying();
  wakeup_.notify();
  start_up_thread_.join();
  for (const auto& model : models_) {
    for (Shard& shard : model->shards) {
      shard.context().stopping = true;
      shard.context().wakeup.notify();
      shard.context().update_status([](ShardStatus&) {});
    }
  }
  shard_threads_.clear();
  membership_.reset();
  for (const auto& model : models_) {
    for (Shard& shard : model->shards) shard_threads_.emplace_back([&shard] { shard.save(); });
  }
  shard_threads_.clear();
}

void Service::stop() {
  shut_down();
  if (failure_) std::rethrow_exception(failure_);
}

std::span<const std::unique_ptr<RunningModel>> Service::models() const {
  return prepared_ ? std::span(models_) : std::span<const std::unique_ptr<RunningModel>>();
}

std::string Service::obstacle() const {
  if (stopping_) return "stopping";
  if (!prepared_) return "waiting for the log";
  for (const auto& model : models_) {
    for (const Shard& shard : model->shards) {
      const ShardStatus status = shard.context().status();
      if (!shard.held() || status.whole) continue;
      return fmt::format("{}: {}", shard.context().label,
                         status.problem.empty() ? "recovering" : status.problem);
    }
  }
  return joined_ ? "" : "joining the group";
}

std::vector<Instance> instances_in(stream::Log& log, const std::string& group) {
  std::vector<Instance> instances;
  for (stream::Member& member : log.members(group)) {
    const std::string_view label = member.label;
    if (!label.starts_with(kLabelStart) || label.size() <= kLabelStart.size() + kHashDigits) continue;
    instances.push_back({std::string(label.substr(kLabelStart.size() + kHashDigits + 1)),
                         std::string(label.substr(kLabelStart.size(), kHashDigits)),
                         std::move(member.partitions)});
  }
  return instances;
}

}  // namespace freshet::engine

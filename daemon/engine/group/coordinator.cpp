#include "daemon/engine/group/coordinator.hpp"

#include <spdlog/spdlog.h>

#include "daemon/engine/spec/stored_settings.hpp"
#include "online_models/core/settings_reader.hpp"

namespace freshet::engine {

RunningModel::RunningModel(const Shard::Host& host, const SpecPointer& settings, int shard_count,
                           bool replicate)
    : spec(settings),
      topics(host.options.name, settings->name),
      empty(settings->make_model()),
      last_posted(shard_count) {
  for (int number = 0; number < shard_count; ++number)
    shards.emplace_back(host, spec, number, shard_count, replicate);
}

std::vector<stream::Outgoing> RunningModel::to_every_shard(std::string_view record) const {
  std::vector<stream::Outgoing> records;
  records.reserve(shards.size());
  for (const Shard& shard : shards) records.push_back({shard.id().number, "", record});
  return records;
}

Coordinator::Coordinator(stream::Log& log, const Options& options, const std::vector<SpecPointer>& specs,
                         MemoryPool& memory, std::function<void()> changed)
    : log_(log),
      options_(options),
      self_(Instance::of(options, specs)),
      memory_(memory),
      changed_(std::move(changed)) {}

void Coordinator::survey() {
  instances_ = instances_in(log_, options_.name);
  memory_.last_resort = std::ranges::none_of(
      instances_, [this](const Instance& other) { return other.memory_room > self_.memory_room; });
  if (std::ranges::any_of(instances_,
                          [this](const Instance& other) { return other.settings != self_.settings; }))
    settings_agreed_ = false;
}

void Coordinator::step(std::deque<RunningModel>& models) {
  bool warmed_up = true;
  for (const RunningModel& model : models) {
    warmed_up = std::ranges::all_of(model.shards, &Shard::warmed_up) && warmed_up;
    if (model.shards.front().warmed_up()) check_topics(model);
  }
  // A shard that is assigned before its state is loaded would stand still meanwhile.
  if (!membership_ && !warmed_up) return;
  if (!membership_) join(models);

  const stream::Assignment assignment = membership_->assignment();
  if (!assignment.current) return;
  if (assignment.round != described_round_) {
    survey();
    described_round_ = assignment.round;
    if (joined_) heads_.clear();
  }
  if (!joined_ && !options_.commands_only) agree_on_settings(models);
  joined_ = true;
  if (std::vector<std::string> topics = wanted_topics(models); topics != subscription_) {
    subscription_ = topics;
    return membership_->subscribe(std::move(topics));
  }
  decide(models, assignment);
}

/// From the shard if it has caught up with the journal, and otherwise from the log.
std::optional<JournalHead> Coordinator::head_of(const Shard& shard) {
  const ShardStatus status = shard.status();
  if (status.head || status.unfit == ShardStatus::Unfit::too_new) return status.head;
  const stream::Partition key = shard.id().manifests();
  if (const auto read = heads_.find(key); read != heads_.end()) return read->second;
  try {
    return heads_[key] = read_journal_head(shard.storage());
  } catch (const DamagedState&) {  // The shard says what is wrong, once it is held.
    return heads_[key];
  } catch (const NewerState&) {
    return heads_[key];
  }
}

/// Two deployments that keep the default name would otherwise share their models, each with the other's
/// events.
void Coordinator::check_topics(const RunningModel& model) {
  const std::vector<std::string>& ours = model.spec->topics;
  if (!options_.has_topics || options_.change_topics || options_.commands_only || ours.empty() ||
      topics_checked_.contains(model.spec->name))
    return;
  const auto head = head_of(model.shards.front());
  if (!head) return;
  const std::vector<std::string>& theirs = head->spec->topics;
  if (!theirs.empty() && std::ranges::find_first_of(ours, theirs) == ours.end()) {
    throw SettingsError(
        fmt::format("models.{0}.topics is {1}, but the model {0} of the deployment '{2}' on this cluster "
                    "reads {3}. If this is "
                    "another deployment, give it a 'name' of its own. If that model is to read {1} from now "
                    "on, start with "
                    "--change-topics",
                    model.spec->name, fmt::join(ours, ", "), options_.name, fmt::join(theirs, ", ")));
  }
  topics_checked_.insert(model.spec->name);
}

/// An older build could not read what this one writes. So as long as one can still follow the journal, it
/// stays that way.
bool Coordinator::defers(const Shard& shard, bool to_competitors_only) {
  const auto is_older = [this](const Instance& other) {
    return other.format < self_.format || other.revisions != self_.revisions;
  };
  if (std::ranges::none_of(instances_, is_older)) return false;
  const auto head = head_of(shard);
  return head && std::ranges::any_of(instances_, [&](const Instance& other) {
           const Version theirs = other.version(*head->spec);
           return (other.competes || !to_competitors_only) && theirs.can_read(head->version) &&
                  !theirs.can_read(head->spec->version());
         });
}

/// With no better instance it keeps what it is given, which then shows as stopped.
bool Coordinator::leaves_to_others(const Shard& shard) const {
  const ShardStatus::Unfit unfit = shard.status().unfit;
  return unfit == ShardStatus::Unfit::too_new ||
         (unfit == ShardStatus::Unfit::too_large && !memory_.last_resort);
}

std::vector<std::string> Coordinator::wanted_topics(const std::deque<RunningModel>& models) {
  std::vector<std::string> topics;
  for (const RunningModel& model : models) {
    if (std::ranges::none_of(model.shards, [this](const Shard& shard) { return leaves_to_others(shard); }) &&
        !std::ranges::all_of(model.shards, [this](const Shard& shard) { return defers(shard, true); }))
      topics.push_back(model.topics.manifests);
  }
  // A member must ask for something, and these partitions bring no duty.
  if (topics.empty()) topics.push_back(models.front().topics.inbox);
  return topics;
}

void Coordinator::join(std::deque<RunningModel>& models) {
  // So that it is not given, even for one round, what it will not take.
  survey();
  subscription_ = wanted_topics(models);
  auto membership =
      log_.join({options_.name, subscription_, self_.label(), options_.session_timeout_ms}, changed_);
  const std::scoped_lock lock(mutex_);
  membership_ = std::move(membership);
}

/// Settings take effect when an instance starts and finds that no other differs: at once for a lone one, and
/// with the last of a rolling restart. So a standby with wrong settings changes nothing, even when it takes
/// over.
void Coordinator::agree_on_settings(const std::deque<RunningModel>& models) {
  if (std::ranges::any_of(instances_, [this](const Instance& other) { return other.format != self_.format; }))
    return spdlog::info("another release runs in the group, so the journal's settings stay in force");
  if (std::ranges::any_of(instances_,
                          [this](const Instance& other) { return other.settings != self_.settings; })) {
    return spdlog::warn(
        "the instances' settings disagree, so the journal's stay in force until an instance starts and finds "
        "that all agree; see /v1/cluster");
  }
  for (const RunningModel& model : models) {
    const auto head = head_of(model.shards.front());
    if (const auto problem = head ? conflict(*head->spec, *model.spec) : std::nullopt)
      throw SettingsError(*problem);
  }
  for (const RunningModel& model : models) {
    const std::string command = commands::encode(commands::Reconfigure{store_settings(*model.spec)});
    log_.append(model.topics.inbox, model.to_every_shard(command));
  }
  settings_agreed_ = true;
}

void Coordinator::decide(std::deque<RunningModel>& models, const stream::Assignment& assignment) {
  Decision decision{assignment.round, {assignment.partitions.begin(), assignment.partitions.end()}, {}};
  for (const RunningModel& model : models) {
    for (const Shard& shard : model.shards) {
      if (!defers(shard, false)) continue;
      decision.owned.erase(shard.id().manifests());
      if (deferred_.insert(shard.id().manifests()).second)
        spdlog::info("{}: left to the older release in the group, until the last that runs it has gone",
                     shard.id().label);
    }
  }
  for (const Instance& instance : instances_) {
    if (instance.memory_share > 0) decision.memory_shares.push_back(instance.memory_share);
  }
  if (decision == decision_) return;
  {
    const std::scoped_lock lock(mutex_);
    decision_ = std::move(decision);
  }
  for (RunningModel& model : models) std::ranges::for_each(model.shards, &Shard::wake);
}

void Coordinator::leave() {
  std::unique_lock lock(mutex_);
  const std::unique_ptr<stream::Membership> leaving = std::move(membership_);
  lock.unlock();
}

Group::Mandate Coordinator::mandate(const ShardId& shard) const {
  const std::scoped_lock lock(mutex_);
  if (!membership_) return {};
  const stream::Assignment assignment = membership_->assignment();
  return {assignment.round, assignment.current && assignment.round == decision_.round,
          decision_.owned.contains(shard.manifests()), decision_.memory_shares, settings_agreed_};
}

void Coordinator::renew(std::uint64_t round) {
  const std::scoped_lock lock(mutex_);
  if (membership_) membership_->renew(round);
  changed_();
}

}  // namespace freshet::engine

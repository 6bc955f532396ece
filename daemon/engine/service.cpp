#include "daemon/engine/service.hpp"

#include <spdlog/spdlog.h>

#include "daemon/engine/snapshots/generations.hpp"
#include "online_models/core/settings_reader.hpp"

namespace freshet::engine {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kWhileStarting{5};
constexpr milliseconds kWhileRunning{500};

void run_shard(Shard& shard) {
  while (!shard.stopping()) {
    if (const auto pause = shard.step(); pause.count() > 0) shard.wait(pause);
  }
  shard.stop();
}

}  // namespace

Service::Service(stream::Log& log, Options options, std::vector<SpecPointer> specs,
                 std::set<std::string> unreplicated, Observer* observer)
    : log_(log),
      options_(std::move(options)),
      specs_(std::move(specs)),
      unreplicated_(std::move(unreplicated)),
      observer_(observer),
      memory_(options_.memory),
      coordinator_(log, options_, specs_, memory_, [this] { wakeup_.notify(); }) {
  coordinator_thread_ = std::jthread([this] {
    try {
      run();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      failed_ = true;
    }
  });
}

Service::~Service() { shut_down(); }

void Service::for_each_shard(const std::function<void(Shard&)>& visit) {
  for (RunningModel& model : models_) std::ranges::for_each(model.shards, visit);
}

void Service::run() {
  if (!retry([this] { prepare_models(); })) return;
  prepared_ = true;
  if (!retry([this] { coordinator_.survey(); })) return;
  for_each_shard([this](Shard& shard) { shard_threads_.emplace_back(run_shard, std::ref(shard)); });
  while (retry([this] { coordinator_.step(models_); }))
    wakeup_.wait(coordinator_.joined() ? kWhileRunning : kWhileStarting);
}

bool Service::retry(const std::function<void()>& work) {
  for (std::string said; !stopping_; wakeup_.wait(kWhileRunning)) {
    try {
      work();
      return true;
    } catch (const stream::LogError& error) {
      // A right that is lost later may be given back, and meanwhile queries are answered.
      if (!coordinator_.joined() && dynamic_cast<const stream::LogRefusal*>(&error) != nullptr) throw;
      if (std::exchange(said, error.what()) != error.what() && !stopping_)
        spdlog::warn("waiting for the log: {}", said);
    }
  }
  return false;
}

void Service::prepare_models() {
  std::vector<int> shards;
  for (const SpecPointer& spec : specs_) {
    const Topics topics(options_.name, spec->name);
    make_topics(*spec, topics, shards.emplace_back(count_shards(*spec, topics)));
  }
  const Shard::Host host{log_, options_, coordinator_, memory_, observer_};
  for (std::size_t i = 0; i < specs_.size(); ++i)
    models_.emplace_back(host, specs_[i], shards[i], !unreplicated_.contains(specs_[i]->name));
}

/// The journal has a partition for each.
int Service::count_shards(const ModelSpec& spec, const Topics& topics) {
  const int existing = log_.partition_count(topics.journal);
  if (existing == 0 || existing == spec.shards) return spec.shards;
  // An instance that was killed stays in the group until its session ends.
  const double patience_seconds = 1.5e-3 * static_cast<double>(options_.session_timeout_ms);
  for (const Stopwatch waited; !instances().empty(); wakeup_.wait(10 * kWhileStarting)) {
    if (!stopping_ && waited.seconds() < patience_seconds) continue;
    spdlog::warn(
        "{}: running instances have {} shards, so this one does too. To change that, stop them all first",
        spec.name, existing);
    return existing;
  }
  // Events that were posted meanwhile lie in the inboxes of shards that they would then no longer belong to.
  if (is_half_split(log_, topics, existing)) {
    throw SettingsError(
        fmt::format("models.{}.shards is {}, but the model has yet to finish becoming {} shards. Run it with "
                    "that many first",
                    spec.name, spec.shards, existing));
  }
  if (spec.shards % existing == 0) return spec.shards;
  throw SettingsError(
      fmt::format("models.{}.shards is {}, but the model has {}, which can only be multiplied. For fewer, "
                  "give the model a new name, under which it learns from nothing",
                  spec.name, spec.shards, existing));
}

void Service::make_topics(const ModelSpec& spec, const Topics& topics, int shards) {
  const auto make = [this](const std::string& topic, int partitions, stream::Retention retention) {
    log_.ensure_topic(topic, partitions, retention);
    log_.record_limit(topic);  // It refuses one that is too low.
  };
  for (const std::string& topic : {topics.predictions, topics.rejected})
    make(topic, 0, stream::Retention::log_default);
  if (spec.has_users()) make(topics.erasures, 1, stream::Retention::until_trimmed);
  make(topics.snapshots, 2 * shards, stream::Retention::until_trimmed);
  for (const std::string& topic : {topics.manifests, topics.inbox, topics.journal})
    make(topic, shards, stream::Retention::until_trimmed);
}

void Service::shut_down() {
  if (stopping_.exchange(true)) return;
  log_.stop_retrying();
  wakeup_.notify();
  // Their beats would keep the watchdog from seeing a coordinator that is stuck.
  if (prepared_) for_each_shard(&Shard::interrupt);
  coordinator_thread_.join();
  for_each_shard(&Shard::interrupt);
  shard_threads_.clear();
  coordinator_.leave();
  if (failed_) return;  // What it followed may be another deployment's, and must not be imported later.
  for_each_shard([this](Shard& shard) { shard_threads_.emplace_back(&Shard::save, &shard); });
  shard_threads_.clear();
}

void Service::stop() {
  shut_down();
  if (failure_) std::rethrow_exception(failure_);
}

const std::deque<RunningModel>& Service::models() const {
  static const std::deque<RunningModel> none;
  return prepared_ ? models_ : none;
}

std::string Service::obstacle() const {
  if (stopping_ || failed_) return "stopping";
  if (!prepared_) return "waiting for the log";
  for (const RunningModel& model : models_) {
    for (const Shard& shard : model.shards) {
      if (!shard.held() || shard.state().ready()) continue;
      const std::string problem = shard.status().problem;
      return fmt::format("{}: {}", shard.id().label, problem.empty() ? "recovering" : problem);
    }
  }
  return coordinator_.joined() ? "" : "joining the group";
}

std::int64_t Service::silent_ms() const {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (const RunningModel& model : models()) {
    for (const Shard& shard : model.shards) least = std::min(least, shard.status_board().silent_ms());
  }
  return least;
}

}  // namespace freshet::engine

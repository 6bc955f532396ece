#include "daemon/cli/node.hpp"

#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <boost/asio/ip/host_name.hpp>

#include "stream/embedded/embedded_log.hpp"

namespace freshet::cli {
namespace {

/// The usual soft limit of 1024 would let connections use up the descriptors that the log needs.
void allow_all_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "freshet-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot create " + name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

StopSignal::StopSignal() {
  // A closed socket or a file size limit is an error to handle, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigemptyset(&signals_);
  for (const int signal : {SIGTERM, SIGINT}) sigaddset(&signals_, signal);
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
}

bool StopSignal::wait(std::chrono::milliseconds at_most) {
  const timespec limit{at_most.count() / 1000, at_most.count() % 1000 * 1'000'000};
  if (!received_ && sigtimedwait(&signals_, nullptr, &limit) > 0) {
    received_ = true;
    pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
  }
  return received_;
}

void StopSignal::wait() {
  while (!wait(std::chrono::hours(1))) {
  }
}

std::unique_ptr<stream::Log> open_log(const settings::Settings& settings, const engine::DataFolder& folder) {
  return settings.kafka.brokers.empty() ? stream::open_embedded_log(folder.embedded_log())
                                        : stream::open_kafka_log(settings.kafka);
}

Node::Node(const settings::Settings& settings)
    : folder(settings.engine.data_dir),
      log(open_log(settings, folder)),
      metrics(settings.models),
      service(*log, settings.engine, settings.models, settings.unreplicated, &metrics),
      api(service, metrics, settings.http),
      admin_token_(settings.http.admin_token.empty() ? settings.http.read_token : settings.http.admin_token) {
}

http::Response Node::send(http::Message request) const {
  request.authorization = "Bearer " + admin_token_;
  return api.handle(std::make_shared<const http::Message>(std::move(request))).get();
}

Daemon::Daemon(settings::Settings settings) {
  allow_all_descriptors();
  // The folder is tried first, since "already running" explains more than "port in use".
  std::ignore = engine::DataFolder(settings.engine.data_dir);
  settings.http.port = server_.emplace(settings.http).port();
  url_ = settings.http.url();
  if (settings.engine.url.empty()) settings.engine.url = settings.http.url(boost::asio::ip::host_name());
  node_.emplace(settings).folder.announce(url_);
  server_->start(node_->api, node_->metrics);
  spdlog::info("listening on {}, with {}", url_,
               settings.kafka.brokers.empty() ? "the embedded log in " + settings.engine.data_dir.string()
                                              : "Kafka at " + settings.kafka.brokers);
}

bool Daemon::await_ready(StopSignal& signal) const {
  while (!node_->service.obstacle().empty()) {
    if (node_->service.failed() || signal.wait(std::chrono::milliseconds(20))) return false;
  }
  spdlog::info("ready");
  return true;
}

void Daemon::await_end(StopSignal& signal) const {
  while (!node_->service.failed() && !signal.wait(std::chrono::milliseconds(500))) {
  }
}

void Daemon::stop() {
  {
    // The shards go first, so that others take over at once; that also ends the requests that wait for them.
    const Watchdog watchdog([this] { return node_->service.silent_ms(); });
    node_->service.stop();
  }
  exit_watchdog_.emplace();
  server_->stop();
}

}  // namespace freshet::cli

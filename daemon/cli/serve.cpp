#include <spdlog/spdlog.h>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/node.hpp"

namespace freshet::cli {

void run_serve(const Settings& settings, const Arguments&) {
  StopSignal stop;
  Daemon daemon(settings);
  if (daemon.await_ready(stop)) daemon.await_end(stop);
  daemon.stop();
  spdlog::info("stopped");
}

}  // namespace freshet::cli

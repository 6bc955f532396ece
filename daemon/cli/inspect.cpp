#include "daemon/cli/commands.hpp"
#include "daemon/cli/console.hpp"
#include "daemon/engine/inbox.hpp"
#include "stream/file/event_files.hpp"

namespace freshet::cli {

void run_inspect(const Settings& settings, const Arguments& arguments) {
  const engine::ModelSpec& spec = *settings.model(arguments.model);
  stream::read_files(arguments.files, spec.shape, spec.input, stream::Order::input, engine::wall_clock_ms(),
                     [&](const stream::Reading& reading, const stream::Place&) {
                       if (reading.verdict != stream::Reading::Verdict::event) return;
                       JsonWriter event;
                       engine::inbox::write_event(event, spec.shape, reading);
                       print_line(event.view());
                     });
}

}  // namespace freshet::cli

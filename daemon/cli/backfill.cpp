#include <nlohmann/json.hpp>

#include "daemon/cli/administer.hpp"
#include "daemon/cli/learn_files.hpp"
#include "daemon/engine/journal/canonical_event.hpp"
#include "daemon/engine/random_token.hpp"

namespace freshet::cli {
namespace {

struct Sent {
  std::uint64_t events = 0;
  std::uint64_t unreadable = 0;
  std::uint64_t digest = 0;
};

/// A running model's own `input` block says best how its events look, unless the user gave another.
engine::SpecPointer spec_for_files(const Settings& settings, const Arguments& arguments, const Send& send) {
  const engine::SpecPointer running = running_spec(send, arguments.model);
  const bool given =
      arguments.settings_given && !settings.models.empty() && settings.models.front()->kind == running->kind;
  return given ? settings.models.front() : running;
}

Sent send_history(const Send& send, const engine::ModelSpec& spec, const Arguments& arguments,
                  const std::string& path) {
  constexpr std::size_t kRequestBytes = std::size_t{1} << 20;
  Sent sent;
  JsonWriter text;
  const auto post = [&] {
    if (text.view().empty()) return;
    sent.digest = hash_bytes(fmt::format("{} {}", sent.digest, hash_bytes(text.view())));
    require_success(send({"POST", path + "/events", std::string(text.view())}));
    text.clear();
  };
  RejectionLog unreadable;
  ProgressLine progress("sending");
  const auto visit = [&](const stream::Reading& reading, const stream::Place& place) {
    if (reading.verdict == stream::Reading::Verdict::rejected) {
      ++sent.unreadable;
      unreadable.add(fmt::format("{}, line {}", arguments.files[place.file], place.line), reading.reason);
    }
    if (reading.verdict != stream::Reading::Verdict::event) return;
    ++sent.events;
    engine::write_canonical(text, spec.kind->fields, reading);
    if (text.raw("\n").view().size() < kRequestBytes) return;
    post();
    progress.update(place.progress);
  };
  stream::read_files(arguments.files, spec.kind->fields, spec.input, stream::Order::time,
                     engine::wall_clock_ms(), visit);
  post();
  if (sent.events == 0) throw std::runtime_error("no usable event");
  return sent;
}

}  // namespace

void run_backfill(const Settings& settings, const Arguments& arguments) {
  administer(settings, arguments, [&](const Send& send) {
    const std::string path =
        model_path(arguments.model, fmt::format("backfills/{:x}", engine::random_token()));
    const Sent sent = send_history(
        send, *spec_for_files(only_model(settings, arguments.model), arguments, send), arguments, path);
    Json answer = ask_until(send, {"POST", fmt::format("{}?digest={:x}", path, sent.digest)},
                            [](const Json& each) { return each.at("applied") == true; });
    answer["rejected"] = answer.at("rejected").get<std::uint64_t>() + sent.unreadable;
    std::string text = fmt::format("{}: {} learned as history, {} rejected", arguments.model,
                                   answer["learned"].dump(), answer["rejected"].dump());
    if (answer.at("overlapping") != 0)
      text += fmt::format(", {} left out, as live events or an earlier backfill cover their time",
                          answer["overlapping"].dump());
    print_line(arguments.json ? answer.dump() : text);
    if (answer["learned"] == 0) throw std::runtime_error("no event was learned");
  });
}

}  // namespace freshet::cli

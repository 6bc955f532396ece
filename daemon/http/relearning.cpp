// Backfills and rebuilds.

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "daemon/engine/journal/canonical_event.hpp"
#include "daemon/engine/journal/inbox.hpp"
#include "daemon/engine/spec/stored_settings.hpp"
#include "daemon/http/arguments.hpp"
#include "daemon/http/delivery.hpp"
#include "online_models/core/settings_reader.hpp"
#include "stream/file/event_files.hpp"

namespace freshet::http {
namespace {

/// Whether all shards had ended their relearning in time. Their figures are then in `figures`.
bool await_relearning(const Call& call, const Delivery& delivery, std::vector<Json>& figures) {
  using std::chrono::milliseconds;
  const auto deadline = std::chrono::steady_clock::now() + kLongWaitLimit;
  if (!delivery.await_commands(kLongWaitLimit)) return false;
  for (const engine::Shard& shard : call.model->shards) {
    for (milliseconds pause{5}; std::ssize(figures) == shard.id().number;
         pause = std::min(2 * pause, milliseconds(200))) {
      if (shard.stopping() || std::chrono::steady_clock::now() > deadline) return false;
      try {
        if (Json now = figures_of(call, shard); now.at("relearning") == false)
          figures.push_back(std::move(now));
      } catch (const std::runtime_error& error) {
        spdlog::debug("{}: {}", shard.id().label,
                      error.what());  // It is loading the new state, or changing owners.
      }
      if (std::ssize(figures) == shard.id().number) std::this_thread::sleep_for(pause);
    }
  }
  return true;
}

Response post_history(const Call& call) {
  // Below what any topic takes, with room for one more event.
  constexpr std::size_t kRecordBytes = std::size_t{192} << 10;
  const EventShape& fields = call.model->spec->kind->fields;
  const std::string head = engine::inbox::history_head(hash_bytes(call.id));
  Delivery delivery(call, *call.model);
  std::vector<JsonWriter> texts(call.model->shards.size());
  const auto send = [&](int shard) {
    if (!texts[shard].view().empty()) delivery.send({{{shard, "", texts[shard].view()}}});
    texts[shard].clear();
  };
  std::size_t count = 0;
  stream::Decoder decoder(fields, engine::canonical_input());
  stream::read_body(
      call.message->body, decoder, engine::wall_clock_ms(),
      [&](const stream::Reading& event, const stream::Place& place) {
        if (event.verdict != stream::Reading::Verdict::event)
          throw BadRequest(
              fmt::format("event {}: {}. Start again, under another id", place.index, event.reason));
        const int shard = call.shard_of(event.key).id().number;
        JsonWriter& text = texts[shard];
        engine::write_canonical(text.view().empty() ? text.raw(head) : text.raw("\n"), fields, event);
        ++count;
        if (text.view().size() >= kRecordBytes) send(shard);
      });
  for (int shard = 0; shard < std::ssize(texts); ++shard) send(shard);
  return json_response({{"accepted", count}});
}

Response teach_history(const Call& call) {
  const engine::commands::Backfill backfill{hash_bytes(call.id),
                                            hash_bytes(call.arguments.text("digest").value_or(call.id))};
  Delivery delivery(call, *call.model);
  delivery.send_to_every_shard(backfill);
  std::vector<Json> figures;
  if (!await_relearning(call, delivery, figures)) return command_response(Json::object(), false);
  Json sums = Json::object();
  for (const Json& shard : figures) {
    for (const Json& upload : shard.at("uploads")) {
      if (upload.at("id") == backfill.upload && upload.at("refused") == true) {
        throw BadRequest(upload.at("digest") == 0
                             ? "the history was given up, after ten minutes in which none came"
                             : shard.at("relearning_refused").get<std::string>(),
                         409);
      }
      if (upload.at("digest") != backfill.digest || upload.at("refused") == true) continue;
      for (const char* count : {"learned", "overlapping", "rejected"})
        sums[count] = sums.value(count, std::uint64_t{0}) + upload.at(count).get<std::uint64_t>();
    }
  }
  if (sums.empty()) throw BadRequest("the model has been sent no history under this id", 404);
  return command_response(sums, true);
}

/// This instance would go on with its own kind and shards, whatever the journal said.
engine::SpecPointer settings_for_rebuild(const Call& call) try {
  const engine::SpecPointer& own = call.model->spec;
  const auto block = call.arguments.text("settings");
  if (!block) return own;
  engine::SpecPointer given = engine::read_model_spec(own->name, parse_body(*block));
  if (given->kind != own->kind || given->shards != own->shards)
    throw BadRequest("to change 'kind' or 'shards', stop the daemon first");
  return given;
} catch (const SettingsError& error) {
  throw BadRequest(error.what());
}

Response rebuild_model(const Call& call) {
  const std::string from = call.arguments.text("from").value_or("start");
  const engine::commands::Rebuild rebuild{engine::store_settings(*settings_for_rebuild(call)),
                                          start_or_end(from), call.arguments.flag("force", false)};
  Delivery delivery(call, *call.model);
  delivery.send_to_every_shard(rebuild);
  std::vector<Json> figures;
  const bool applied = await_relearning(call, delivery, figures);
  for (const Json& shard : figures) {
    if (const std::string reason = shard.at("relearning_refused"); !reason.empty())
      throw BadRequest(reason, 409);
  }
  return command_response({{"from", from}}, applied);
}

}  // namespace

std::vector<Route> relearning_routes() {
  using Type = Parameter::Type;
  const Parameter wait = wait_parameter(true);
  return {
      {"POST",
       "backfills/{id}/events",
       Right::admin,
       "Send the next part of a history, in canonical form and in order of time, under an id of your choice",
       waiting(post_history),
       {},
       Route::Body::events},
      {"POST",
       "backfills/{id}",
       Right::admin,
       "Teach that history, as if it had come first",
       waiting(teach_history),
       {{"digest", Type::text,
         "Names its content: a history whose digest has been taught is not taught again."},
        wait}},
      {"POST",
       "rebuild",
       Right::admin,
       "Learn anew, and then replace the model",
       waiting(rebuild_model),
       {{"from", Type::text, "Read the input from its 'start' (the default) or its 'end'."},
        {"force", Type::flag, "Go ahead though some posted events are no longer in the log."},
        {"settings", Type::text,
         "The model's new block of settings, as JSON in a string; by default this instance's."},
        wait},
       Route::Body::arguments,
       "{}"}};
}

}  // namespace freshet::http

// The kinds' own queries, and `stats`.

#include <nlohmann/json.hpp>

#include "daemon/engine/learning/stats.hpp"
#include "daemon/http/route.hpp"

namespace freshet::http {
namespace {

using Outcome = engine::GuardedState::Outcome;

const Model& model_in(const engine::ShardState& state, const Call& call) {
  if (state.spec->kind != call.model->spec->kind)
    throw BadRequest("in the journal, this model is of another kind", 409);
  return *state.model;
}

/// Nothing if the query is a slow one.
std::optional<Json> run_if_quick(const Call& call, const QuerySpec& query, const engine::ShardState& state) {
  const Model& model = model_in(state, call);
  if (query.slow != nullptr && query.slow(model, call.arguments)) return std::nullopt;
  return query.run(model, call.arguments);
}

/// It may wait for the shard.
Response run_anyhow(const Call& call, const QuerySpec& query, const engine::Shard& shard) {
  std::optional<Json> result;
  std::unique_ptr<Model> frozen;
  const bool ready = shard.state().read([&](const engine::ShardState& state) {
    result = run_if_quick(call, query, state);
    if (!result) frozen = state.model->clone();
  });
  if (!ready) throw unavailable(shard);
  return json_response(result ? *result : query.run(*frozen, call.arguments));
}

/// Answers at once if that is quick, and otherwise says what work it takes. It never waits.
Reply ask_shard(const Call& call, const QuerySpec& query, const engine::Shard& shard) {
  if (!shard.held() && call.named_shard() == nullptr) {
    return {Reply::Work::waits, [call, &shard] { return call.peers.ask_owner(shard, *call.message); }};
  }
  std::optional<Json> result;
  const Outcome outcome = shard.state().try_read(
      [&](const engine::ShardState& state) { result = run_if_quick(call, query, state); });
  if (outcome == Outcome::not_ready) throw unavailable(shard);
  if (result) return json_response(*result);
  // Another instance that asks holds one of its waiting threads, as may all of ours for it.
  const bool only_waits = outcome == Outcome::busy && call.named_shard() == nullptr;
  return {only_waits ? Reply::Work::waits : Reply::Work::computes,
          [call, &query, &shard] { return run_anyhow(call, query, shard); }};
}

Json body_of(const Response& response) {
  if (response.status != 200) throw BadRequest(detail_of(response), response.status);
  return Json::parse(response.body);
}

Reply run_query(const Call& call, const QuerySpec& query) {
  if (const engine::Shard* shard = call.named_shard()) return ask_shard(call, query, *shard);
  const auto& shards = call.model->shards;
  if (shards.size() == 1) return ask_shard(call, query, shards.front());
  if (const auto key = call.arguments.text(call.model->spec->kind->fields.key.name))
    return ask_shard(call, query, call.shard_of(*key));
  if (query.merge == nullptr) return ask_shard(call, query, shards.front());
  // Not among the computing threads: two instances could each hold theirs while waiting for the other's.
  return {Reply::Work::waits, [call, &query] {
            std::vector<Json> answers;
            answers.reserve(call.model->shards.size());
            for (const engine::Shard& shard : call.model->shards)
              answers.push_back(body_of(ask_shard(call, query, shard).get()));
            return json_response(query.merge(answers, call.arguments));
          }};
}

/// One shard's part of `stats`, and how far it is with its inbox.
Json figures_in(const engine::ShardState& state, const engine::ShardStatus& status) {
  engine::Stats stats = engine::stats_of(state);
  if (status.role == engine::ShardStatus::Role::owner) stats.lag = status.lag;
  const engine::Relearning& work = state.progress.relearning;
  Json uploads = Json::array();
  for (const engine::Upload& upload : work.uploads) {
    uploads.push_back({{"id", upload.id},
                       {"digest", upload.digest},
                       {"refused", upload.stage == engine::Upload::Stage::refused},
                       {"learned", upload.learned},
                       {"overlapping", upload.overlapping},
                       {"rejected", upload.rejected}});
  }
  return {{"problem", status.problem},
          {"relearning", work.pending != 0},
          {"relearning_refused", work.refusal},
          {"uploads", uploads},
          {"missing_topics", status.missing_topics},
          {"inbox_done", status.inbox_done},
          {"saving", status.saving},
          {"stats", stats},
          {"method", state.spec->method},
          {"max_memory_bytes", state.memory_limit()},
          {"refusals", state.progress.refusals}};
}

Json shard_figures(const engine::Shard& shard) {
  const engine::ShardStatus status = shard.status();
  Json figures;
  if (!shard.state().read([&](const engine::ShardState& state) { figures = figures_in(state, status); }))
    throw unavailable(shard);
  return figures;
}

Response sum_stats(const Call& call) {
  engine::Stats sum;
  Json in_force{{"status", "learning"}, {"shards", call.model->shards.size()}};
  for (const engine::Shard& shard : call.model->shards) {
    const Json figures = figures_of(call, shard);
    sum += figures.at("stats").get<engine::Stats>();
    for (const char* key : {"method", "max_memory_bytes"}) in_force[key] = figures.at(key);
    if (!figures.at("missing_topics").empty()) in_force["missing_topics"] = figures["missing_topics"];
    if (figures.value("relearning", false)) in_force["relearning"] = true;
    if (const std::string reason = figures.value("relearning_refused", ""); !reason.empty())
      in_force["relearning_refused"] = reason;
    if (!figures.at("problem").get<std::string>().empty())
      in_force.update({{"status", "stopped"}, {"problem", figures["problem"]}});
  }
  Json stats = engine::describe(*call.model->spec, sum);
  stats.update(in_force);
  return json_response(stats);
}

Reply answer_stats(const Call& call) {
  const engine::Shard* shard = call.named_shard();
  if (shard == nullptr) return {Reply::Work::waits, [call] { return sum_stats(call); }};
  const engine::ShardStatus status = shard->status();
  Json figures;
  if (shard->state().try_read([&](const auto& state) { figures = figures_in(state, status); }) ==
      Outcome::done)
    return json_response(figures);
  return {Reply::Work::computes, [shard] { return json_response(shard_figures(*shard)); }};
}

}  // namespace

Json figures_of(const Call& call, const engine::Shard& shard) {
  if (shard.held()) return shard_figures(shard);
  return body_of(call.peers.ask_owner(shard, {.target = fmt::format("/v1/models/{}/stats", shard.id().model),
                                              .authorization = call.message->authorization}));
}

std::vector<Route> query_routes(const Kind& kind) {
  std::vector<Route> routes;
  for (const QuerySpec& query : kind.queries) {
    const auto handle = [&query](const Call& call) { return run_query(call, query); };
    if (query.verbs != QuerySpec::Verbs::post) {
      routes.push_back({"GET", query.name, Right::read, query.summary, handle, query.parameters,
                        Route::Body::none, query.example});
    }
    if (!query.path_with_id.empty()) {
      const auto handle_id = [&query](Call call) {
        call.arguments = Request({{query.parameters.front().name, call.id}});
        return run_query(call, query);
      };
      routes.push_back({"GET", query.path_with_id, Right::read, query.summary, handle_id});
    }
    if (query.verbs != QuerySpec::Verbs::get) {
      routes.push_back({"POST", query.name, Right::read, query.summary, handle, query.parameters,
                        Route::Body::arguments, query.example});
    }
  }
  routes.push_back({"GET", "stats", Right::read,
                    "Lifetime counts, accuracy beside the baselines, sizes and lag", answer_stats});
  return routes;
}

}  // namespace freshet::http

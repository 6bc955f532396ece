// Health, readiness, and what this instance and the others hold.

#include <future>
#include <nlohmann/json.hpp>

#include "daemon/http/client.hpp"
#include "daemon/http/route.hpp"

namespace freshet::http {
namespace {

Response check_readiness(const Call& call) {
  const std::string obstacle = call.service.obstacle();
  // Anyone may ask, so say no more than which model it is.
  if (!obstacle.empty()) return problem_response(503, "not ready: " + obstacle.substr(0, obstacle.find(':')));
  return {200, R"({"status":"ready"})"};
}

Response list_models(const Call& call) {
  Json models = Json::array();
  for (const engine::SpecPointer& spec : call.service.specs()) {
    const engine::Topics topics(call.service.options().name, spec->name);
    std::vector<std::string> queries;
    std::ranges::transform(spec->kind->queries, std::back_inserter(queries), &QuerySpec::name);
    Json settings = Json::parse(spec->block);
    if (!spec->max_memory_bytes) settings["max_memory"] = call.service.options().memory.share_bytes;
    models.push_back(
        {{"name", spec->name},
         {"kind", spec->kind->name},
         {"method", spec->method},
         {"queries", queries},
         {"topics",
          {{"input", call.service.options().has_topics ? spec->topics : std::vector<std::string>()},
           {"predictions", topics.predictions},
           {"rejected", topics.rejected}}},
         {"settings", settings}});
  }
  return json_response({{"models", models}});
}

Json describe_instance(const engine::Service& service) {
  Json shards = Json::array();
  for (const engine::RunningModel& model : service.models()) {
    for (const engine::Shard& shard : model.shards) {
      const engine::ShardStatus status = shard.status();
      if (!shard.held() && status.unfit == engine::ShardStatus::Unfit::no) continue;
      Json entry{{"model", model.spec->name},
                 {"shard", shard.id().number},
                 {"role", status.unfit != engine::ShardStatus::Unfit::no    ? "none"
                          : status.role == engine::ShardStatus::Role::owner ? "owner"
                                                                            : "follower"},
                 {"revision", (status.head ? status.head->spec : model.spec)->version().revision},
                 {"whole", status.ready},
                 {"lag", status.lag}};
      if (!status.problem.empty()) entry["problem"] = status.problem;
      if (status.ready && status.head) {
        entry["settings_agree"] = status.head->spec->block == model.spec->block;
        entry["generation"] = status.generation;
      }
      shards.push_back(std::move(entry));
    }
  }
  const std::string obstacle = service.obstacle();
  Json instance{{"url", service.options().url},
                {"version", FRESHET_VERSION},
                {"settings", service.self().settings},
                {"ready", obstacle.empty()},
                {"shards", shards}};
  if (!obstacle.empty()) instance["problem"] = obstacle;
  return instance;
}

Json ask_instance(const Call& call, const std::string& url) {
  if (url == call.service.options().url) return describe_instance(call.service);
  try {
    const Response answer =
        Peers::ask(url, {.target = "/v1/instance", .authorization = call.message->authorization},
                   std::chrono::seconds(2));
    if (answer.status != 200) throw Unreachable(detail_of(answer));
    return Json::parse(answer.body);
  } catch (const Unreachable& error) {
    return {{"url", url}, {"ready", false}, {"problem", error.what()}, {"shards", Json::array()}};
  }
}

Response describe_cluster(const Call& call) {
  const std::vector<engine::Instance> members = call.service.instances();
  std::vector<std::future<Json>> answers;
  answers.reserve(members.size());
  for (const engine::Instance& member : members)
    answers.push_back(std::async(std::launch::async, ask_instance, call, member.url));
  std::map<std::pair<std::string, int>, Json> shards;
  for (const engine::RunningModel& model : call.service.models()) {
    for (int number = 0; number < std::ssize(model.shards); ++number) {
      shards[{model.spec->name, number}] = {
          {"model", model.spec->name}, {"shard", number}, {"owner", nullptr}, {"followers", Json::array()}};
    }
  }
  Json cluster{{"instances", Json::array()}, {"shards", Json::array()}};
  // Another release hashes its settings in another way, but says for each shard whether they are in force.
  const engine::Instance& self = call.service.self();
  bool agree = std::ranges::all_of(members, [&](const auto& member) {
    return member.settings == self.settings || member.format != self.format;
  });
  for (auto& answer : answers) {
    Json instance = answer.get();
    const Json holders = instance.at("shards");
    for (Json holder : holders) {
      const auto shard = shards.find({holder.at("model"), holder.at("shard")});
      if (shard == shards.end()) continue;
      if (holder.at("role") == "none") {
        instance["declined"].push_back(holder);
        continue;
      }
      agree = agree && holder.value("settings_agree", true);
      const bool owner = holder.at("role") == "owner";
      for (const char* key : {"model", "shard", "role"}) holder.erase(key);
      holder["url"] = instance["url"];
      (owner ? shard->second["owner"] : shard->second["followers"].emplace_back()) = holder;
    }
    instance.erase("shards");
    cluster["instances"].push_back(instance);
  }
  for (const auto& entry : shards) cluster["shards"].push_back(entry.second);
  cluster["settings_agree"] = agree;
  return json_response(cluster);
}

}  // namespace

std::vector<Route> instance_routes() {
  return {{"GET", "/healthz", Right::none, "The process is alive",
           [](const Call&) { return Response{200, R"({"status":"ok"})"}; }},
          {"GET", "/readyz", Right::none, "Every shard that this instance holds is whole", check_readiness},
          {"GET", "/v1/models", Right::read, "The models and their settings", list_models},
          {"GET", "/v1/instance", Right::read, "This instance's shards, roles and problems",
           [](const Call& call) { return json_response(describe_instance(call.service)); }},
          {"GET", "/v1/cluster", Right::read, "Each shard's owner and followers, with their lag",
           waiting(describe_cluster)}};
}

}  // namespace freshet::http

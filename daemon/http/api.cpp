#include "daemon/http/api.hpp"

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "daemon/http/arguments.hpp"
#include "daemon/http/client.hpp"
#include "daemon/web/page.hpp"
#include "online_models/core/settings_reader.hpp"
#include "stream/file/event_files.hpp"
#include "stream/partitioner.hpp"

namespace freshet::http {
namespace {

constexpr std::string_view kIdSegment = "{id}";
/// Parsing more than this would hold up the other connections.
constexpr std::size_t kQuickBodyBytes = std::size_t{32} << 10;

template <class Work>
auto guarded(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const BadRequest& error) {
    return problem_response(error.status, error.what());
  } catch (const stream::InputError& error) {
    return problem_response(400, error.what());
  } catch (const stream::LogError& error) {
    return problem_response(503, error.what());
  } catch (const Unreachable& error) {
    return problem_response(503, error.what());
  } catch (const std::exception& error) {
    spdlog::error("a request failed: {}", error.what());
    return problem_response(500, error.what());
  }
}

bool fits(const std::vector<std::string>& pattern, const std::vector<std::string>& segments) {
  // From the end, where routes differ soonest.
  return pattern.size() == segments.size() &&
         std::equal(pattern.rbegin(), pattern.rend(), segments.rbegin(),
                    [](const std::string& wanted, const std::string& given) {
                      return wanted == given || wanted == kIdSegment;
                    });
}

}  // namespace

const engine::Shard* Call::named_shard() const {
  if (message->shard.empty()) return nullptr;
  return &model->shards[Request({{kShardHeader, message->shard}})
                            .integer(kShardHeader, 0, 0, std::ssize(model->shards) - 1)];
}

const engine::Shard& Call::shard_of(std::string_view key) const {
  return model->shards[stream::partition_of(key, static_cast<int>(model->shards.size()))];
}

Api::Api(const engine::Service& service, const metrics::Metrics& metrics, settings::HttpSettings settings)
    : service_(service), settings_(std::move(settings)), peers_(service) {
  add(instance_routes());
  for (const engine::SpecPointer& spec : service.specs()) {
    for (auto& routes : {query_routes(*spec->kind), event_routes(*spec->kind), command_routes(*spec->kind),
                         record_routes(settings_), snapshot_routes(), relearning_routes()}) {
      add(routes, spec);
    }
  }
  add(user_routes());
  add({{"GET", "/", Right::read, "A page that shows the models",
        [](const Call&) {
          return Response{200, web::live_page(), "text/html; charset=utf-8", {{"X-Frame-Options", "DENY"}}};
        }},
       {"GET", "/metrics", Right::read, "Prometheus metrics", waiting([&metrics](const Call& call) {
          return Response{200, metrics.scrape(call.service), "text/plain; version=0.0.4; charset=utf-8"};
        })},
       {"GET", "/openapi.json", Right::read, "This description",
        waiting([this](const Call&) { return json_response(describe_routes(routes_)); })}});
}

void Api::add(std::vector<Route> routes, const engine::SpecPointer& model) {
  for (Route& route : routes) {
    route.name = route.path;
    route.model = model;
    if (model) route.path = fmt::format("/v1/models/{}/{}", model->name, route.path);
    patterns_.push_back(Target(route.path).segments);
    routes_.push_back(std::move(route));
  }
}

Api::Match Api::match(const Message& request) const {
  Match found;
  std::optional<Target> target;
  std::vector<std::string_view> other_methods;
  try {
    target.emplace(request.target);
  } catch (const BadRequest& error) {
    found.refusal = problem_response(error.status, error.what());
    return found;
  }
  const std::string_view method = request.method == "HEAD" ? "GET" : std::string_view(request.method);
  for (std::size_t i = 0; i < routes_.size() && found.route == nullptr; ++i) {
    if (!fits(patterns_[i], target->segments)) continue;
    if (routes_[i].method != method) {
      other_methods.push_back(routes_[i].method);
      continue;
    }
    found.route = &routes_[i];
    const auto id = std::ranges::find(patterns_[i], kIdSegment);
    if (id != patterns_[i].end()) found.id = target->segments[id - patterns_[i].begin()];
    found.parameters = std::move(target->parameters);
  }
  found.refusal = deny(settings_, request, found.route != nullptr ? found.route->right : Right::read);
  if (found.refusal || found.route != nullptr) return found;
  const std::string allowed = fmt::to_string(fmt::join(other_methods, ", "));
  found.refusal = allowed.empty() ? not_found(*target) : problem_response(405, "use " + allowed);
  if (!allowed.empty()) found.refusal->headers.emplace_back("Allow", allowed);
  return found;
}

Response Api::not_found(const Target& target) const {
  const std::vector<std::string>& segments = target.segments;
  if (segments.size() < 3 || segments[1] != "models")
    return problem_response(404, "no such path; see /openapi.json");
  std::vector<std::string> known;
  for (const Route& route : routes_) {
    if (route.model && route.model->name == segments[2] && std::ranges::count(known, route.name) == 0)
      known.push_back(route.name);
  }
  if (!known.empty())
    return problem_response(404, "this model has no such path" + suggestion(segments.back(), known));
  for (const engine::SpecPointer& spec : service_.specs()) known.push_back(spec->name);
  return problem_response(
      404, fmt::format("there is no model '{}'{}", segments[2], suggestion(segments[2], known)));
}

Api::Screening Api::screen(const Message& request) const {
  // A document's tree takes many times its text. Events are read and stored a piece at a time.
  constexpr double kDocumentGrowth = 24;
  constexpr double kEventsGrowth = 1.25;
  Match found = match(request);
  const bool streamed = found.route != nullptr && found.route->body == Route::Body::events;
  return {std::move(found.refusal), streamed ? kEventsGrowth : kDocumentGrowth};
}

Reply Api::handle(const std::shared_ptr<const Message>& request) const {
  Match found = match(*request);
  if (found.refusal) return std::move(*found.refusal);
  const Route& route = *found.route;
  Reply reply = guarded([&]() -> Reply {
    if (route.body != Route::Body::arguments || request->body.size() <= kQuickBodyBytes)
      return run(std::move(found), request);
    return {route.right == Right::read ? Reply::Work::computes : Reply::Work::waits,
            [this, found, request] { return run(found, request).get(); }};
  });
  if (reply.finish) reply.finish = [work = std::move(reply.finish)] { return guarded(work); };
  reply.route = route.name;
  return reply;
}

Reply Api::run(Match match, const std::shared_ptr<const Message>& request) const {
  const Route& route = *match.route;
  const engine::RunningModel* model = nullptr;
  for (const engine::RunningModel& running : service_.models()) {
    if (running.spec == route.model) model = &running;
  }
  if (route.model && model == nullptr) throw BadRequest("waiting for the log", 503);
  const bool parse = route.body == Route::Body::arguments && !request->body.empty();
  const Call call{service_,
                  peers_,
                  request,
                  model,
                  std::move(match.id),
                  parse ? Request(std::move(match.parameters), parse_body(request->body))
                        : Request(std::move(match.parameters))};
  // Probes, scrapers and browsers add parameters of their own.
  if (route.path.starts_with("/v1/")) refuse_unknown_arguments(call.arguments, route.parameters);
  return route.handle(call);
}

}  // namespace freshet::http

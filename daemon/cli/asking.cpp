#include "daemon/cli/asking.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/learn_files.hpp"
#include "daemon/cli/remote.hpp"
#include "daemon/http/arguments.hpp"
#include "online_models/core/settings_reader.hpp"
#include "online_models/kinds.hpp"

namespace freshet::cli {
namespace {

Ask ask_daemon(const Settings& settings, const Arguments& arguments, const std::string& name,
               const std::string& body) {
  if (!arguments.items.empty())
    throw UsageError("--items goes with --from; for a daemon, use 'freshet items'");
  if (!arguments.calendar.empty())
    throw UsageError("--calendar goes with --from; for a daemon, use 'freshet calendar'");
  return [&arguments, name, body,
          send = remote_daemon(settings, arguments.url)](const Request::Parameters& parameters) {
    http::Message request{
        "GET", http::with_query(model_path(arguments.model, http::percent_encoded(name)), parameters), body};
    // Only a query may be posted: the other routes that take POST change the model.
    const bool postable =
        std::ranges::any_of(all_kinds(), [&](const Kind* kind) { return kind->query(name) != nullptr; });
    if (postable && !body.empty()) request.method = "POST";
    http::Response response = send(request);
    if (postable && response.status == 405 && body.empty()) response = send({"POST", request.target});
    return require_success(response);
  };
}

Ask ask_files(const Settings& settings, const Arguments& arguments, const std::string& name,
              const std::string& body) {
  const engine::SpecPointer& spec = settings.model(arguments.model);
  const QuerySpec* query = spec->kind->query(name);
  if (query == nullptr && name != "stats") {
    std::vector<std::string> names{"stats"};
    std::ranges::transform(spec->kind->queries, std::back_inserter(names), &QuerySpec::name);
    throw UsageError(fmt::format("with --from there is no query '{}'{}", name, suggestion(name, names)));
  }
  Json parsed = http::parse_body(body);
  const std::shared_ptr<engine::Backtest> backtest =
      learn_files(spec, 1, settings.engine.memory, arguments, {});
  backtest->finish();
  return [spec, query, backtest, parsed = std::move(parsed)](const Request::Parameters& parameters) {
    if (query == nullptr) return engine::describe(*spec, backtest->stats());
    auto result = answer(*query, *backtest->state().model, Request(parameters, parsed));
    return result ? std::move(*result)
                  : require_success(http::problem_response(result.error().status, result.error().reason));
  };
}

}  // namespace

Ask asker(const Settings& settings, const Arguments& arguments, const std::string& query) {
  const std::string body = arguments.body.empty() ? "" : read_text(arguments.body);
  return (arguments.files.empty() ? ask_daemon : ask_files)(settings, arguments, query, body);
}

Request::Parameters parameters_of(const Arguments& arguments) {
  Request::Parameters parameters;
  for (const std::string& pair : arguments.pairs) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) throw UsageError(fmt::format("expected KEY=VALUE, got '{}'", pair));
    parameters.emplace_back(pair.substr(0, equals), pair.substr(equals + 1));
  }
  return parameters;
}

void for_each_page(const Ask& ask, Request::Parameters parameters,
                   const std::function<void(const Json&)>& visit) {
  Json page = ask(parameters);
  for (parameters.emplace_back("after", "");; page = ask(parameters)) {
    visit(page);
    if (!page.value("next", Json()).is_string()) return;
    if (std::exchange(parameters.back().second, page["next"]) == parameters.back().second) return;
  }
}

}  // namespace freshet::cli

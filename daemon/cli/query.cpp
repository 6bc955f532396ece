#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/learn_files.hpp"
#include "daemon/http/arguments.hpp"

namespace freshet::cli {

void run_query(const Settings& settings, const Arguments& arguments) {
  Request::Parameters parameters;
  for (const std::string& pair : arguments.pairs) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) throw UsageError(fmt::format("expected KEY=VALUE, got '{}'", pair));
    parameters.emplace_back(pair.substr(0, equals), pair.substr(equals + 1));
  }
  const engine::SpecPointer& spec = settings.model(arguments.model);
  const auto backtest = learn_files(spec, 1, arguments.files, {});
  backtest->finish();
  if (arguments.query == "stats")
    return print_line(http::to_text(engine::describe(*spec, backtest->stats())));
  const QuerySpec* query = spec->kind->query(arguments.query);
  if (query == nullptr) throw UsageError("no such query");
  const Request request(parameters,
                        http::parse_body(arguments.body.empty() ? "" : read_text(arguments.body)));
  const auto result = answer(*query, *backtest->state().model, request);
  if (!result) throw std::runtime_error(result.error().detail);
  print_line(http::to_text(*result));
}

}  // namespace freshet::cli

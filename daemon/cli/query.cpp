#include <nlohmann/json.hpp>

#include "daemon/cli/asking.hpp"
#include "daemon/cli/console.hpp"
#include "daemon/cli/csv.hpp"
#include "daemon/http/arguments.hpp"

namespace freshet::cli {
namespace {

/// A table is wanted whole, unless the user pages it.
void print_csv(const Ask& ask, const Request::Parameters& parameters) {
  const bool paged = std::ranges::any_of(
      parameters, [](const auto& pair) { return pair.first == "limit" || pair.first == "after"; });
  std::vector<Json> pages;
  const auto keep = [&](const Json& page) { pages.push_back(page); };
  paged ? keep(ask(parameters)) : for_each_page(ask, parameters, keep);
  OutputFile output("-");
  for (const std::string& line : csv_lines(pages)) output.write_line(line);
  output.close();
}

}  // namespace

void run_query(const Settings& settings, const Arguments& arguments) {
  const Request::Parameters parameters = parameters_of(arguments);
  const Ask ask = asker(settings, arguments, arguments.query);
  if (arguments.csv) return print_csv(ask, parameters);
  print_line(http::to_text(ask(parameters)));
}

}  // namespace freshet::cli

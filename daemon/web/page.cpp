#include "daemon/web/page.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "daemon/engine/random_token.hpp"
#include "web_assets.hpp"

namespace freshet::web {
namespace {

std::string page_with(const Json& report) {
  // No id in the report may end its script element.
  const std::string json =
      boost::replace_all_copy(report.dump(-1, ' ', false, Json::error_handler_t::replace), "<", "\\u003c");
  return fmt::format(fmt::runtime(kPageHtml), fmt::arg("nonce", engine::random_token()),
                     fmt::arg("style", kPageCss), fmt::arg("library", kChartLibrary),
                     fmt::arg("charts", kChartsJs), fmt::arg("script", kPageJs), fmt::arg("report", json));
}

}  // namespace

std::string live_page() { return page_with(nullptr); }

std::string report_page(const engine::ModelSpec& spec, const Model& model, const Json& stats,
                        const Json& rejections) {
  const std::string path = "models/" + spec.name + "/";
  Json report{{path + "stats", stats}, {path + "rejected", {{"records", rejections}}}};
  const auto ask = [&](const std::string& query, Request::Parameters parameters) {
    return spec.kind->query(query)->run(model, Request(std::move(parameters)));
  };
  if (spec.kind->query("map") != nullptr) report[path + "map"] = ask("map", {});
  if (spec.kind->query("history") != nullptr) {
    const Json& listed = report[path + "series"] = ask("series", {});
    for (const Json& entry : listed["series"]) {
      const std::string name = entry["series"];
      report[fmt::format("{}history/{}", path, name)] = ask("history", {{"series", name}});
      report[fmt::format("{}forecast/{}", path, name)] = ask("forecast", {{"series", name}, {"steps", "48"}});
    }
  }
  Json description{{"name", spec.name}};
  for (const QuerySpec& query : spec.kind->queries) description["queries"].push_back(query.name);
  report["models"]["models"].push_back(description);
  return page_with(report);
}

}  // namespace freshet::web

#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>
#include <nlohmann/json.hpp>

#include "daemon/cli/asking.hpp"
#include "daemon/cli/console.hpp"
#include "daemon/cli/csv.hpp"
#include "daemon/cli/learn_files.hpp"
#include "daemon/http/arguments.hpp"

namespace freshet::cli {
namespace {

/// Writes entries as they come, so the columns are those that the first one calls for.
class CsvWriter {
 public:
  explicit CsvWriter(OutputFile& output) : output_(output) {}

  /// A user with no vector gets no row.
  void write_vector(const Json& entry) {
    if (entry.at("vector").is_null()) return;
    std::vector<Cell> row{entry.contains("user") ? cell(entry, "user") : cell(entry, "item")};
    if (!entry.contains("user")) row.push_back(cell(entry, "title"));
    for (const char* name : {"vector", "factors"}) {
      std::size_t number = 0;
      for (const Json& coordinate : entry.value(name, Json::array()))
        row.emplace_back(has_header_ ? "" : fmt::format("{}_{}", name, ++number), csv_cell(coordinate));
    }
    write(row);
  }

  void write_list(const Json& list) {
    std::size_t rank = 0;
    for (const Json& entry : list.at("items")) {
      write({cell(list, "user"),
             {"rank", std::to_string(++rank)},
             cell(entry, "item"),
             cell(entry, "title"),
             cell(entry, entry.contains("predicted") ? "predicted" : "score"),
             cell(entry, "because"),
             cell(list, "source")});
    }
  }

 private:
  using Cell = std::pair<std::string, std::string>;

  static Cell cell(const Json& entry, const char* name) {
    return {name, csv_cell(entry.value(name, Json()))};
  }

  void write(const std::vector<Cell>& row) {
    const auto write_all = [&](std::string Cell::* part) {
      std::string line;
      for (const Cell& each : row) line.append(&each == &row.front() ? "" : ",").append(each.*part);
      output_.write_line(line);
    };
    if (!std::exchange(has_header_, true)) write_all(&Cell::first);
    write_all(&Cell::second);
  }

  OutputFile& output_;
  bool has_header_ = false;
};

}  // namespace

void run_export(const Settings& settings, const Arguments& arguments) {
  const bool is_lists = arguments.query == "lists";
  const bool is_items = arguments.query == "items";
  const bool is_csv = arguments.csv || boost::iends_with(arguments.output, ".csv");
  if (boost::iends_with(arguments.output, ".gz"))
    throw UsageError("export does not compress: pipe it to gzip");
  refuse_to_overwrite(arguments, arguments.output);
  Request::Parameters parameters = parameters_of(arguments);
  if (std::ranges::count(parameters, "limit", &Request::Parameters::value_type::first) == 0)
    parameters.emplace_back("limit", is_lists ? "500" : "2000");
  OutputFile output(arguments.output.empty() ? "-" : arguments.output);
  CsvWriter csv(output);
  const Ask ask = asker(settings, arguments, is_lists ? "lists" : is_items ? "item_vectors" : "user_vectors");
  for_each_page(ask, parameters, [&](const Json& page) {
    for (const Json& entry : page.at(is_items ? "items" : "users")) {
      if (!is_csv) {
        output.write_line(http::to_text(entry));
      } else {
        is_lists ? csv.write_list(entry) : csv.write_vector(entry);
      }
    }
  });
  output.close();
}

}  // namespace freshet::cli

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "online_models/kinds.hpp"
#include "tests/online_models/golden/scenarios.hpp"

namespace freshet {
namespace {

#ifdef FRESHET_REFERENCE_BUILD
constexpr bool kExact = true;
#else
constexpr bool kExact = false;
#endif
/// Rounding differences grow as a model learns, and now and then swap two items of a list.
constexpr double kTolerance = 0.02;
constexpr const char* kTablePath = FRESHET_SOURCE_DIR "/tests/online_models/golden/revisions.txt";

/// A method's recorded outputs, by revision.
std::map<std::uint32_t, testing::Outputs> recorded(const Kind& kind, const std::string& method) {
  std::map<std::uint32_t, testing::Outputs> revisions;
  std::ifstream table(kTablePath);
  REQUIRE(table.is_open());
  for (std::string line; std::getline(table, line);) {
    const std::string prefix = fmt::format("{} {} ", kind.name, method);
    if (!line.starts_with(prefix)) continue;
    std::istringstream row(line.substr(prefix.size()));
    std::uint32_t revision = 0;
    testing::Outputs outputs;
    row >> revision >> std::hex >> outputs.digest;
    for (double figure = 0; row >> figure;) outputs.figures.push_back(figure);
    REQUIRE_MESSAGE(revisions.emplace(revision, outputs).second, "a revision has two rows: ", line);
  }
  return revisions;
}

void check_method(const Kind& kind, const std::string& method) {
  const std::uint32_t revision = kind.revision(method);
  INFO(kind.name, " ", method, ", revision ", revision);
  const testing::Outputs outputs = testing::Scenarios::run(kind, method);
  REQUIRE(!outputs.figures.empty());

  // Recording only ever adds a row, so it cannot make an existing revision pass.
  if (kExact && std::getenv("RECORD_REVISIONS") != nullptr && !recorded(kind, method).contains(revision)) {
    std::ofstream(kTablePath, std::ios::app)
        << fmt::format("{} {} {} {:016x} {:.5g}\n", kind.name, method, revision, outputs.digest,
                       fmt::join(outputs.figures, " "));
  }
  const auto revisions = recorded(kind, method);
  if (!revisions.contains(revision)) {
    FAIL_CHECK(
        "This revision is not recorded. In the default build, run: RECORD_REVISIONS=1 build/golden_tests");
    return;
  }
  CHECK_MESSAGE(revision == revisions.rbegin()->first, "A revision never falls.");

  const testing::Outputs& expected = revisions.at(revision);
  const bool close = std::ranges::equal(outputs.figures, expected.figures, [](double figure, double then) {
    return std::abs(figure - then) <= kTolerance * std::abs(then);
  });
  const bool unchanged = close && (!kExact || outputs.digest == expected.digest);
  CHECK_MESSAGE(
      unchanged,
      fmt::format("The method's outputs or stored bytes have changed (now {:016x} {:.5g}). If that is "
                  "meant, raise its number under `revisions` in the kind's kind.cpp, and run: "
                  "RECORD_REVISIONS=1 build/golden_tests",
                  outputs.digest, fmt::join(outputs.figures, " ")));
}

}  // namespace

TEST_CASE("each method gives the outputs that were recorded for its revision") {
  for (const Kind* kind : all_kinds()) {
    CHECK(kind->revisions.size() == kind->methods.size());
    for (const std::string& method : kind->methods) check_method(*kind, method);
  }
}

}  // namespace freshet

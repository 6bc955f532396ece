#include "tests/support/common_checks.hpp"

#include "online_models/kinds.hpp"

namespace freshet {

TEST_CASE("every method of every kind passes the common checks") {
  for (const Kind* kind : all_kinds()) {
    for (const std::string& method : kind->methods) testing::CommonChecks(*kind, {{"method", method}}).run();
  }
}

TEST_CASE("gathered traffic passes the common checks") {
  const Kind& traffic = *find_kind("traffic");
  for (const std::string& method : traffic.methods) {
    testing::CommonChecks(traffic, {{"method", method}, {"aggregate", "count"}, {"step", "1h"}}).run();
    testing::CommonChecks(traffic, {{"method", method}, {"aggregate", "mean"}, {"step", "2h"}}).run();
  }
}

TEST_CASE("ratings with lists from a sequence model pass the common checks") {
  const Kind& ratings = *find_kind("rating");
  for (const std::string& method : ratings.methods) {
    testing::CommonChecks(ratings, {{"method", method}, {"lists", "sequence"}, {"publish_top", 2}}).run();
  }
}

}  // namespace freshet

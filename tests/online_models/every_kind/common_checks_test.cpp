#include "tests/support/common_checks.hpp"

#include "online_models/kinds.hpp"

namespace freshet {

TEST_CASE("every method of every kind passes the common checks") {
  for (const Kind* kind : all_kinds()) {
    for (const std::string& method : kind->methods) testing::CommonChecks(*kind, {{"method", method}}).run();
  }
}

}  // namespace freshet

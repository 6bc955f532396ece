#include <fmt/format.h>

#include "online_models/kinds.hpp"
#include "tests/support/models.hpp"

namespace freshet::testing {
namespace {

/// A model with room for about a thousand users, or items, and the means to send it either.
struct Crowd {
  Crowd(const Kind& kind, bool of_users) : model(kind.make(Json::object())), users(of_users) {
    const auto empty = model->clone();
    for (int round = 0; round < 5; ++round) visit("fits", 1000);
    const std::size_t limit = model->memory_bytes();
    model = empty->clone();
    model->limit_memory(limit);
  }

  /// Returns how many of them were known.
  int visit(const char* prefix, int count) {
    int known = 0;
    Outbox unwanted(false);
    for (int number = 0; number < count; ++number) {
      const std::string id = fmt::format("{}{}", prefix, number);
      const std::string other = fmt::format("other{}", ++events % 7);
      const std::uint64_t before = met();
      model->learn({users ? id : other, users ? other : id, 3, events * 1000, events * 1000}, unwanted);
      known += met() == before ? 1 : 0;
    }
    return known;
  }

  [[nodiscard]] std::uint64_t met() const {
    const Report report = model->report();
    return report.sizes.at("users") + report.sizes.at("items") + report.counters.at("evictions");
  }

  std::unique_ptr<Model> model;
  bool users;
  std::int64_t events = 0;
};

TEST_CASE(
    "regular users and items outlast one-offs, are served though not all fit, and give way once they stop") {
  for (const Kind* kind : all_kinds()) {
    if (kind->fields.item.name.empty()) continue;
    for (const bool users : {true, false}) {
      INFO(kind->name, users ? " users" : " items");
      Crowd flooded(*kind, users);
      for (int round = 0; round < 3; ++round) flooded.visit("regular", 500);
      flooded.visit("once", 10'000);
      CHECK(flooded.visit("regular", 500) == 500);

      Crowd crowded(*kind, users);
      for (int round = 0; round < 4; ++round) crowded.visit("old", 1300);
      // An item's counts grow with the company that it keeps, so somewhat fewer may fit by now.
      const auto held = static_cast<double>(crowded.model->report().sizes.at(users ? "users" : "items"));
      CHECK(held > 800);
      CHECK(crowded.visit("old", 1300) > 0.75 * std::min(held, 1000.0));
      for (int round = 0; round < 10; ++round) crowded.visit("new", 600);
      CHECK(crowded.visit("new", 600) > 570);
    }
  }
}

}  // namespace
}  // namespace freshet::testing

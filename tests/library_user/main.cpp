#include <iostream>
#include <nlohmann/json.hpp>

#include "online_models/core/outbox.hpp"
#include "online_models/kinds.hpp"

int main() try {
  const freshet::Kind& kind = *freshet::find_kind("rating");
  const auto model = kind.make({{"method", "sgd"}});

  freshet::Outbox outbox;
  const freshet::Event event{.key = "u1", .item = "m9", .value = 4.5};
  if (!model->check(event)) model->learn(event, outbox);

  const freshet::Request request({}, {{"user", "u1"}, {"item", "m9"}});
  std::cout << freshet::answer(*kind.query("predict"), *model, request).value() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

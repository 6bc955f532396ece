#include <doctest/doctest.h>

#include "daemon/engine/journal/canonical_event.hpp"
#include "daemon/engine/journal/inbox.hpp"
#include "daemon/engine/learning/learner.hpp"
#include "daemon/engine/spec/input_block.hpp"
#include "stream/file/event_files.hpp"
#include "tests/daemon/input/input_cases.hpp"

namespace freshet::testing {
namespace {

constexpr std::int64_t kReadingTimeMs = 1'800'000'000'000;

/// Collects the readings that an empty model would accept, and the reasons for the others.
struct Acceptance {
  const engine::ModelSpec& spec;
  Json events = Json::array();
  std::string reasons{};

  void operator()(const stream::Reading& reading, const stream::Place& /*place*/) {
    reasons += reading.reason;
    if (reading.verdict != stream::Reading::Verdict::event) return;
    if (const auto rejection =
            engine::validate(spec, {}, *spec.make_model(), engine::event_of(reading, kReadingTimeMs))) {
      reasons += rejection->reason;
      return;
    }
    JsonWriter canonical;
    engine::write_canonical(canonical, spec.kind->fields, reading);
    events.push_back(Json::parse(canonical.view()));
    events.back().erase("event_id");
  }

  void read_file(const std::string& path, const stream::InputSettings& input) {
    try {
      stream::read_files({path}, spec.kind->fields, input, stream::Order::input, kReadingTimeMs,
                         std::ref(*this));
    } catch (const stream::InputError& error) {
      reasons += error.what();
    }
  }
};

TEST_CASE("the files that people bring are read rightly, or refused in words that name the cause") {
  const std::vector<InputCase> cases = input_cases();
  REQUIRE(cases.size() >= 18);
  for (const InputCase& each : cases) {
    CAPTURE(each.path);
    Acceptance found{*each.spec};
    found.read_file(each.path, each.spec->input);
    CHECK(found.events == each.events);
    CHECK(found.reasons.find(each.says) != std::string::npos);
  }
}

TEST_CASE("the JSON ones read the same as records") {
  for (const InputCase& each : input_cases()) {
    if (each.path.find(".json") == std::string::npos) continue;
    CAPTURE(each.path);
    std::ifstream file(each.path);
    stream::Decoder decoder(each.spec->kind->fields, each.spec->input);
    Acceptance found{*each.spec};
    stream::read_body(std::string(std::istreambuf_iterator<char>(file), {}), decoder, kReadingTimeMs,
                      std::ref(found));
    CHECK(found.events == each.events);
  }
}

TEST_CASE("the settings that inspect offers read a file as it was read without them") {
  for (const InputCase& each : input_cases()) {
    if (each.events.empty()) continue;
    CAPTURE(each.path);
    const EventShape& shape = each.spec->kind->fields;
    const stream::Findings findings =
        stream::EventFiles({each.path}, shape, each.spec->input, kReadingTimeMs).findings(0);
    const Json offered = engine::write_input_block(findings.settings, shape);
    CHECK(offered.contains("fields"));
    Acceptance found{*each.spec};
    found.read_file(each.path, engine::read_input_block(offered, "input", shape));
    CHECK(found.events == each.events);
  }
}

}  // namespace
}  // namespace freshet::testing

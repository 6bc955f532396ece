#pragma once

#include <fstream>
#include <nlohmann/json.hpp>

#include "daemon/engine/spec/model_spec.hpp"

namespace freshet::testing {

/// A file in a shape that people bring, and its right reading.
struct InputCase {
  std::string path;
  engine::SpecPointer spec;
  Json events;       ///< In canonical form, without `event_id`.
  std::string says;  ///< Words that the reasons for the other rows must hold.
};

inline std::vector<InputCase> input_cases() {
  const std::string folder = FRESHET_SOURCE_DIR "/tests/daemon/input/cases/";
  std::vector<InputCase> cases;
  for (const Json& entry : Json::parse(std::ifstream(folder + "cases.json"))) {
    cases.push_back(
        {folder + entry.value("file", ""),
         engine::read_model_spec(entry.value("model", ""), entry.value("settings", Json::object())),
         entry.at("events"), entry.value("says", "")});
  }
  return cases;
}

}  // namespace freshet::testing

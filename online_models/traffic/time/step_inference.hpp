#pragma once

#include <span>

#include "online_models/traffic/time/grid.hpp"

namespace freshet::traffic {

constexpr std::size_t kGapsForInference = 8;

struct InferredStep {
  Step step;
  bool exact;    ///< The gaps were whole multiples of it, with no jitter.
  bool regular;  ///< The gaps leave little doubt.
};

/// The step that best explains 1 to kGapsForInference gaps between samples, through jitter and missing ones.
InferredStep infer_step(std::span<const std::int64_t> gaps_ms);

}  // namespace freshet::traffic

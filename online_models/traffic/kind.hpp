#pragma once

#include "online_models/core/kind.hpp"

namespace freshet::traffic {

/// Forecasts of regular series, with intervals, anomalies and patterns. See docs/traffic.md.
const Kind& kind();

}  // namespace freshet::traffic

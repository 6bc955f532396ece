#pragma once

#include "online_models/core/kind.hpp"

namespace freshet::traffic {

/// Hourly visits to regions that each have their own size, daily peak and quiet weekend, with a wandering
/// level, noise and a rare burst.
EventGenerator make_up_traffic(const Population& population);

}  // namespace freshet::traffic

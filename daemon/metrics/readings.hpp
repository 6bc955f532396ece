#pragma once

#include <prometheus/metric_family.h>

#include "daemon/engine/service.hpp"

namespace freshet::metrics {

/// The metrics that are read off the shards and the process at each scrape.
std::vector<prometheus::MetricFamily> take_readings(const engine::Service& service);

}  // namespace freshet::metrics

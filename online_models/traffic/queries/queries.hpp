#pragma once

#include "online_models/core/kind.hpp"

namespace freshet::traffic {

/// `series` and `history`.
std::vector<QuerySpec> series_queries();
/// `forecast` and `span`.
std::vector<QuerySpec> forecast_queries();
/// `incidents`.
std::vector<QuerySpec> incident_queries();
/// `calendar` and `effects`.
std::vector<QuerySpec> calendar_queries();

}  // namespace freshet::traffic

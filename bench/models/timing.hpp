#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <nlohmann/json.hpp>
#include <vector>

#include "online_models/core/json.hpp"

namespace freshet {

inline double cpu_us() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return 1e6 * static_cast<double>(now.tv_sec) + 1e-3 * static_cast<double>(now.tv_nsec);
}

inline void print(const Json& line) {
  fmt::print("{}\n", line.dump());
  std::fflush(stdout);
}

/// To two decimals.
inline double percentile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return std::round(100 * values[static_cast<std::size_t>(share * (values.size() - 1))]) / 100;
}

}  // namespace freshet

#include "online_models/traffic/incidents/incident.hpp"

#include <fmt/format.h>

#include <cmath>

namespace freshet::traffic {
namespace {

std::string share_text(double share, std::string_view of_what) {
  if (share >= 2) return fmt::format("{:.{}f} times {}", share, share < 10 ? 1 : 0, of_what);
  // Near 100%, the decimal is the news.
  return fmt::format("{:.{}f}% of {}", 100 * share, std::abs(share - 1) < 0.05 ? 1 : 0, of_what);
}

}  // namespace

std::string_view Incident::kind() const {
  constexpr std::uint32_t kLongestSpike = 2;
  if (has_been_outage != 0) return "outage";
  if (sign != Sign::level) return sign == Sign::flat_line ? "flat_line" : "variability";
  if (side < 0) return "drop";
  return state != State::open && slots <= kLongestSpike ? "spike" : "surge";
}

std::string size_text(double value, double normal) {
  constexpr double kMostTimes = 1e4;
  if (value >= 0 && value < kMostTimes * normal) return share_text(value / normal, "normal");
  return fmt::format("{:.4g} {} normal", std::abs(value - normal), value > normal ? "above" : "below");
}

std::string Incident::size() const {
  if (sign == Sign::flat_line) return fmt::format("stuck at {:g}", value);
  return sign == Sign::variability ? share_text(roughness, "its normal variability")
                                   : size_text(value, expected);
}

}  // namespace freshet::traffic

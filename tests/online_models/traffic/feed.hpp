#pragma once

#include <numbers>

#include "online_models/core/random.hpp"
#include "online_models/traffic/kind.hpp"
#include "online_models/traffic/time/zone.hpp"
#include "tests/support/models.hpp"

namespace freshet::traffic {

/// Monday, 2 January 2023, at midnight UTC.
constexpr std::int64_t kMondayMs = 1'672'617'600'000;
constexpr int kWeekHours = 168;

/// A traffic model, driven as the daemon drives it. Its one series is "s", unless another is named.
class Feed {
 public:
  explicit Feed(const Json& settings = Json::object()) : model_(kind().make(settings)) {}

  [[nodiscard]] Model& model() const { return *model_; }
  void replace(std::unique_ptr<Model> model) { model_ = std::move(model); }

  /// The cause of its rejection, if any. It arrives at `now_ms`, or else at once.
  std::string_view offer(std::int64_t ts_ms, double value, std::string_view series = "s",
                         std::optional<std::int64_t> now_ms = std::nullopt) {
    const Event event{series, "", value, ts_ms, now_ms.value_or(ts_ms)};
    if (const auto rejection = model_->check(event)) return rejection->cause;
    model_->learn(event, outbox_);
    return "";
  }

  /// The records since the last call.
  std::vector<Json> published() {
    std::vector<Json> records;
    records.reserve(outbox_.size());
    for (std::size_t i = 0; i < outbox_.size(); ++i) records.push_back(Json::parse(outbox_[i].json));
    outbox_.clear();
    return records;
  }

  /// The record of a sample that must be accepted.
  Json sample(std::int64_t ts_ms, double value) {
    outbox_.clear();
    REQUIRE(offer(ts_ms, value) == "");
    return published().at(0);
  }
  Json at_hour(std::int64_t hour, double value) { return sample(kMondayMs + hour * kHourMs, value); }

  /// Learns `value_at(hour)` for the hours in [`from`, `to`), and publishes nothing.
  template <class Values>
  void learn_hours(int from, int to, Values value_at) {
    Outbox unwanted(false);
    for (int hour = from; hour < to; ++hour) {
      const std::int64_t ts_ms = kMondayMs + hour * kHourMs;
      model_->learn({"s", "", static_cast<double>(value_at(hour)), ts_ms, ts_ms}, unwanted);
    }
  }

  std::vector<Json> advance(std::int64_t now_ms) {
    while (model_->due(now_ms)) model_->advance(now_ms, outbox_);
    return published();
  }
  std::vector<Json> flush() {
    model_->flush(outbox_);
    return published();
  }

  [[nodiscard]] Json ask(std::string_view query, const Json& arguments = Json::object()) const {
    return testing::ask(kind(), *model_, query, arguments);
  }
  [[nodiscard]] Json forecast(std::int64_t steps) const {
    return ask("forecast", {{"series", "s"}, {"steps", steps}})["forecasts"][0]["points"];
  }
  [[nodiscard]] Json history() const { return ask("history", {{"series", "s"}})["points"]; }
  [[nodiscard]] Json step() const { return ask("series")["series"][0]["step"]; }
  [[nodiscard]] std::uint64_t counter(const std::string& name) const {
    return model_->report().counters.at(name);
  }

  /// The lifetime mean.
  [[nodiscard]] double score(std::string_view predictor, Measure measure) const {
    for (const Score& entry : model_->report().scores) {
      if (entry.predictor == predictor && entry.measure == measure)
        return entry.lifetime.sum / entry.lifetime.count;
    }
    throw std::out_of_range("never scored");
  }

 private:
  std::unique_ptr<Model> model_;
  Outbox outbox_;
};

inline Json by_minute(const char* aggregate) {
  return {{"step", "1m"}, {"aggregate", aggregate}, {"grace", "10s"}};
}

inline std::int64_t at_second(std::int64_t second) { return kMondayMs + second * kSecondMs; }

inline std::vector<double> values_of(const std::vector<Json>& records) {
  std::vector<double> values;
  values.reserve(records.size());
  for (const Json& record : records) values.push_back(record["value"]);
  return values;
}

/// From 500 to 1,500 on weekdays, and 60% of that at weekends.
inline double office_traffic(std::int64_t hour) {
  const double weekday = 1000 - 500 * std::cos(2 * std::numbers::pi * static_cast<double>(hour % 24) / 24);
  return hour / 24 % 7 < 5 ? weekday : 0.6 * weekday;
}

/// With noise of 2%, which is the same at each call.
inline double noisy_office_traffic(std::int64_t hour) {
  return office_traffic(hour) * (1 + 0.02 * Random(Random(hour).next()).normal());
}

/// The mean of |forecast − truth| / truth, for the hours from `first_hour` on.
template <class Values>
double relative_error(const Json& points, int first_hour, const Values& truth_at) {
  double sum = 0;
  for (const Json& point : points) sum += std::abs(point["value"].get<double>() / truth_at(first_hour++) - 1);
  return sum / static_cast<double>(points.size());
}

}  // namespace freshet::traffic

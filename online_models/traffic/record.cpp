#include "online_models/traffic/record.hpp"

namespace freshet::traffic {
namespace {

/// A whole number of thousandths is written as integers are, in a third of the time.
void write_number(JsonWriter& json, double value) {
  constexpr double kLargestExact = 1e15;
  const double thousandths = std::rint(value * kThousandths);
  if (!(thousandths >= 0 && thousandths < kLargestExact && thousandths / kThousandths == value)) {
    json.number(value);
    return;
  }
  const auto digits = static_cast<std::uint64_t>(thousandths);
  json.integer(static_cast<std::int64_t>(digits / 1000));
  const auto digit = [&](std::uint64_t unit) { return static_cast<char>('0' + digits / unit % 10); };
  const std::array<char, 4> fraction{'.', digit(100), digit(10), digit(1)};
  if (digits % 1000 != 0) json.raw({fraction.data(), fraction.size()});
}

void write_point(JsonWriter& json, const Point& point) {
  write_number(json, point.value);
  write_number(json.raw(R"(,"lower":)"), point.lower);
  write_number(json.raw(R"(,"upper":)"), point.upper);
}

}  // namespace

void write_record(JsonWriter& json, std::string_view series, const Observation& seen,
                  Forecasters::Outlook& outlook, std::int64_t steps) {
  write_number(json.raw(R"(,"series":")").escaped(series).raw(R"(","value":)"), seen.value);
  write_point(json.raw(R"(,"predicted":)"), seen.expected);
  json.raw(seen.anomaly != 0 ? R"(,"anomaly":true,"forecast":[)" : R"(,"anomaly":false,"forecast":[)");
  for (std::int64_t ahead = 1; ahead <= steps && outlook.step().known(); ++ahead) {
    if (ahead > 1) json.raw(",");
    write_point(json.raw(R"({"ts":)").integer(outlook.ts_ms(ahead)).raw(R"(,"value":)"), outlook.at(ahead));
    json.raw("}");
  }
  json.raw("]}");
}

}  // namespace freshet::traffic

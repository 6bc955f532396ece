#include "online_models/traffic/record.hpp"

namespace freshet::traffic {
namespace {

void write_point(JsonWriter& json, const Point& point) {
  json.number(point.value);
  json.raw(R"(,"lower":)").number(point.lower);
  json.raw(R"(,"upper":)").number(point.upper);
}

}  // namespace

void write_record(JsonWriter& json, std::string_view series, const Observation& seen, Mark mark,
                  Forecasters::Outlook* outlook, std::int64_t steps) {
  json.raw(R"(,"series":")").escaped(series).raw(R"(","value":)").number(seen.value);
  write_point(json.raw(R"(,"predicted":)"), seen.expected);
  if (mark == Mark::correction) json.raw(R"(,"correction":true)");
  if (mark == Mark::evicted) json.raw(R"(,"evicted":true)");
  json.raw(seen.anomaly != 0 ? R"(,"anomaly":true,"forecast":[)" : R"(,"anomaly":false,"forecast":[)");
  for (std::int64_t ahead = 1; ahead <= steps && outlook->step().known(); ++ahead) {
    if (ahead > 1) json.raw(",");
    write_point(json.raw(R"({"ts":)").integer(outlook->ts_ms(ahead)).raw(R"(,"value":)"), outlook->at(ahead));
    json.raw("}");
  }
  json.raw("]}");
}

}  // namespace freshet::traffic

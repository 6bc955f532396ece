#include "online_models/traffic/record.hpp"

namespace freshet::traffic {
namespace {

void write_interval(JsonWriter& json, const Point& point) {
  json.raw(R"(,"lower":)").number(point.lower);
  json.raw(R"(,"upper":)").number(point.upper);
}

}  // namespace

void write_record(JsonWriter& json, std::string_view series, const Observation& seen, Mark mark,
                  std::optional<std::int64_t> incident, Forecasters::Outlook* outlook, std::int64_t steps) {
  json.raw(R"(,"series":")").escaped(series).raw(R"(","value":)").number(seen.value);
  write_interval(json.raw(R"(,"predicted":)").number(seen.expected.value), seen.expected);
  json.raw(R"(,"expected":)").number(seen.normal);
  if (mark == Mark::correction) json.raw(R"(,"correction":true)");
  if (mark == Mark::evicted) json.raw(R"(,"evicted":true)");
  json.raw(seen.anomaly != 0 ? R"(,"anomaly":true,"incident":)" : R"(,"anomaly":false,"incident":)");
  incident ? json.integer(*incident) : json.raw("null");
  json.raw(R"(,"forecast":[)");
  for (std::int64_t step = 0, ahead = 0; step < steps && outlook->step().known(); ++step) {
    ahead = outlook->next_open(ahead);
    const Point point = outlook->at(ahead);
    json.raw(step > 0 ? R"(,{"ts":)" : R"({"ts":)").integer(outlook->ts_ms(ahead));
    json.raw(R"(,"value":)").number(point.value).raw(R"(,"mean":)").number(outlook->mean(point, ahead));
    write_interval(json, point);
    json.raw("}");
  }
  json.raw("]}");
}

}  // namespace freshet::traffic

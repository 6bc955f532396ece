#include "online_models/core/settings_reader.hpp"
#include "online_models/kinds.hpp"
#include "tests/support/models.hpp"

namespace freshet {
namespace {

/// As text, since JSON's own comparison takes 1 for 1.0.
std::string meanings_of(std::string_view kind, std::string_view settings) {
  SettingsReader reader(Json::parse(settings), "");
  std::ignore = find_kind(kind)->create(reader);
  reader.finish();
  CHECK(reader.meanings().size() == reader.resolved().size());
  return reader.meanings().dump();
}

struct Spellings {
  std::string_view kind;
  std::string_view one;
  std::string_view other;
};

}  // namespace

TEST_CASE("spellings of one setting have one meaning, which reads back the same") {
  for (const auto& [kind, one, other] : std::vector<Spellings>{
           {"traffic", R"({"step":"60s"})", R"({"step":"1m"})"},
           {"traffic", R"({"step":"12mo"})", R"({"step":"1y"})"},
           {"traffic", R"({"step":"0.5d","grace":"0ms"})", R"({"step":"720min","grace":"0h"})"},
           {"traffic", R"({"seasons":["7d","24h"]})", R"({"seasons":["1d","1w"]})"},
           {"traffic", R"({"seasons":"1y"})", R"({"seasons":["31556952s"]})"},
           {"traffic", R"({"seasons":"auto","window":null})", "{}"},
           {"traffic", R"({"gauge_series":["b","a","b"]})", R"({"gauge_series":["a","b"]})"},
           {"traffic", R"({"lags":3.0,"alpha":1,"window":5.0})", R"({"lags":[3],"alpha":1.0,"window":5})"},
           {"traffic", R"({"step":"1h","time_zone":"Etc/UTC"})", R"({"step":"1h"})"},
           {"traffic", R"({"time_zone":"Etc/GMT"})", R"({"time_zone":"Etc/UTC"})"},
           {"rating", R"({"range":[-0.0,10.0],"trending_time":"3600s"})", "{}"},
           {"rating", R"({"method":"sgd","bias_rate":1})", R"({"method":"sgd","bias_rate":1.0})"},
           {"play", R"({"coupling":0,"context":3})", R"({"coupling":-0.0,"context":3.0})"}}) {
    INFO(one);
    const std::string meanings = meanings_of(kind, one);
    CHECK(meanings == meanings_of(kind, other));
    CHECK(meanings == meanings_of(kind, meanings));
  }
}

TEST_CASE("settings that behave differently keep different meanings") {
  for (const auto& [kind, one, other] :
       std::vector<Spellings>{{"traffic", R"({"step":"1mo"})", R"({"step":"2629746s"})"},
                              {"traffic", R"({"lags":[1,2]})", R"({"lags":[2,1]})"},
                              {"traffic", R"({"seasons":[]})", "{}"},
                              {"traffic", R"({"step":"1d","time_zone":"Etc/UTC"})", R"({"step":"1d"})"},
                              {"rating", R"({"trending_time":"3601s"})", "{}"}}) {
    CHECK(meanings_of(kind, one) != meanings_of(kind, other));
  }
}

TEST_CASE("every method's defaults are a fixed point, however their numbers are spelled") {
  for (const Kind* kind : all_kinds()) {
    for (const std::string& method : kind->methods) {
      const std::string meanings = meanings_of(kind->name, Json{{"method", method}}.dump());
      Json respelled = Json::parse(meanings);
      for (Json& value : respelled) {
        if (value.is_number()) value = value.get<double>();
      }
      CHECK(meanings_of(kind->name, meanings) == meanings);
      CHECK(meanings_of(kind->name, respelled.dump()) == meanings);
    }
  }
}

TEST_CASE("a size means its bytes, and the resolved settings keep their spelling") {
  for (const Json& size : {Json("1000kB"), Json("1 MB"), Json(1'000'000), Json(1e6)}) {
    SettingsReader reader({{"size", size}}, "");
    reader.bytes("size", 0, 0);
    CHECK(reader.meanings().dump() == R"({"size":1000000})");
    CHECK(reader.resolved().at("size").dump() == size.dump());
  }
}

}  // namespace freshet

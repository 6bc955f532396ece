#include "daemon/settings/settings.hpp"

#include <doctest/doctest.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "daemon/settings/layers.hpp"
#include "daemon/settings/memory_budget.hpp"
#include "online_models/core/settings_reader.hpp"
#include "tests/support/scratch_folder.hpp"

namespace freshet::settings {
namespace {

Settings settings_from(const std::string& file_text, Layers layers = {}) {
  const testing::ScratchFolder folder;
  layers.file = folder.path() / "freshet.json";
  std::ofstream(layers.file) << file_text;
  return read_settings(merge_layers(layers));
}

std::string complaint_about(const std::string& file_text) {
  try {
    settings_from(file_text);
  } catch (const SettingsError& error) {
    return error.what();
  }
  return "none";
}

TEST_CASE("by default there are three models, each on the topic of its name") {
  const Settings settings = settings_from("{}");
  REQUIRE(settings.models.size() == 3);
  for (const char* name : {"ratings", "traffic", "plays"})
    CHECK(settings.model(name)->topics == std::vector<std::string>{name});
  CHECK(settings.http.url() == "http://127.0.0.1:8790");
}

TEST_CASE("assignments beat variables, which beat the file") {
  const std::string file = "\xEF\xBB\xBF// a comment\r\n{\"name\": \"file\"}";
  CHECK(settings_from(file).engine.name == "file");
  CHECK(settings_from(file, {"", {{"FRESHET_NAME", "variable"}}, {}}).engine.name == "variable");
  CHECK(settings_from(file, {"", {{"FRESHET_NAME", "variable"}}, {"name=007"}}).engine.name == "007");
}

TEST_CASE("variables and assignments reach models and Kafka's properties") {
  const Settings settings = settings_from(
      "{}", {"",
             {{"FRESHET_MODELS_RATINGS_MAX_MEMORY", "2MB"}, {"FRESHET_KAFKA_PROPERTIES_SASL_USERNAME", "me"}},
             {"models.ratings.method=sgd", "kafka.properties.sasl.password=1e3", "models.plays=null"}});
  CHECK(settings.models.size() == 2);
  CHECK(settings.model("ratings")->method == "sgd");
  CHECK(settings.model("ratings")->max_memory_bytes == 2'000'000);
  CHECK(settings.kafka.properties == stream::Properties{{"sasl.username", "me"}, {"sasl.password", "1e3"}});
}

TEST_CASE("settings are compared by their meanings, not their spellings") {
  const auto spec = [](const char* block) { return engine::read_model_spec("traffic", Json::parse(block)); };
  const auto minute =
      spec(R"({"step":"1m","aggregate":"count","topics":"a","max_memory":"1MB","seasons":["1d","1w"]})");
  CHECK(spec(R"({"step":"60s","aggregate":"count","topics":["a"],"max_memory":1000000,"seasons":["7d","24h"],
                 "max_future":"60m","input":{"time_zone":"UTC"}})")
            ->block == minute->block);
  CHECK(engine::conflict(*minute, *spec(R"({"step":"61s","aggregate":"count","seasons":["1d","1w"]})")));
}

TEST_CASE("all the parts of a process fit into its memory together") {
  constexpr std::uint64_t kMiB = 1 << 20;
  for (const std::uint64_t memory : {384 * kMiB, 512 * kMiB, 4096 * kMiB, 131'072 * kMiB}) {
    for (const std::size_t shards : {3, 12}) {
      const MemoryBudget budget(memory, 3, shards, 32 * kMiB);
      const std::uint64_t models = 3 * budget.models.share_bytes;
      CHECK(budget.request_bytes + shards * (budget.queue_bytes + budget.models.least_copy_bytes) +
                models / 8 * 9 <
            memory - 50 * kMiB);
      CHECK(models > memory / 5);
      CHECK(models < budget.models.room_bytes);
    }
  }
}

TEST_CASE("a secret may come from a file") {
  const testing::ScratchFolder folder;
  std::ofstream(folder.path() / "token") << "s3cret\r\n";
  CHECK(settings_from(Json{{"http", {{"admin_token", {{"file", folder.path() / "token"}}}}}}.dump())
            .http.admin_token == "s3cret");
}

TEST_CASE("a mistake is named, and no secret is repeated") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"lisen": ""})", "did you mean 'listen'"},
      {R"({"listen": "8790"})", "ADDRESS:PORT"},
      {R"({"models": {"ratings": {"metod": "sgd"}}})", "did you mean 'method'"},
      {R"({"models": {"mine": {}}})", "models.mine.kind"},
      {R"({"models": {"a/b": {"kind": "play"}}})", "letters"},
      {R"({"name": "a", "name": "b"})", "twice"},
      {R"({"kafka": {"properties": {"enable.auto.commit": true}}})", "lose or repeat"},
      {R"({"kafka": {"properties": {"acks": 1}}})", "lose or repeat"},
      {R"({"kafka": {"properties": {"sasl.pasword": "s3cret"}}})", "sasl.pasword"},
      {"{\"http\": {\n\"admin_token\": \"s3cret}}", "line 2"},
      {R"({"http": {"admin_token": {"env": "NO_SUCH_VARIABLE"}}})", "not set"},
      {std::string(100'000, '['), "too deeply"}};
  for (const auto& [file, words] : cases) {
    const std::string complaint = complaint_about(file);
    CAPTURE(complaint);
    CHECK(complaint.find(words) != std::string::npos);
    CHECK(complaint.find("s3cret") == std::string::npos);
  }
}

}  // namespace
}  // namespace freshet::settings

#include "online_models/patterns/queries.hpp"
#include "tests/support/models.hpp"

namespace freshet::patterns {
namespace {

/// A model that holds only patterns, and one listener called "ann".
class Listener final : public Model, public PatternHolder<std::string> {
 public:
  [[nodiscard]] const PatternStore<std::string>& patterns() const override { return store_; }
  [[nodiscard]] std::vector<std::string> latest(std::string_view key, std::size_t length) const override {
    const std::vector<std::string> played{"x", "y", "a", "b", "c"};
    if (key != "ann") return {};
    return {played.end() - std::min<std::ptrdiff_t>(length, 5), played.end()};
  }
  std::optional<Refusal> apply(const Command& command) override { return store_.apply(command); }
  void transfer(Archive& archive) override { archive(store_); }

  [[nodiscard]] std::optional<Refusal> check(const Event&) const override { return {}; }
  void learn(const Event&, Outbox&) override {}
  void take_descriptions(const Model&) override {}
  void forget(std::string_view) override {}
  [[nodiscard]] const IdTable& keys() const override {
    static const IdTable none;
    return none;
  }
  [[nodiscard]] Report report() const override { return {}; }
  void reset_report() override {}
  [[nodiscard]] std::size_t memory_bytes() const override { return store_.bytes(); }
  [[nodiscard]] std::unique_ptr<Model> clone() const override { return std::make_unique<Listener>(*this); }

 private:
  PatternStore<std::string> store_;
};

Command put(const std::string& name, const std::string& body) {
  return {"patterns", name, false, Request({}, Json::parse(body))};
}

tl::expected<Json, Refusal> query(const Model& model, const std::string& name, const char* arguments) {
  const auto specs = queries<std::string>();
  return answer(*std::ranges::find(specs, name, &QuerySpec::name), model,
                Request({}, Json::parse(arguments)));
}

}  // namespace

TEST_CASE("patterns are put, replaced, saved, listed, matched and deleted") {
  Listener first;
  CHECK(query(first, "classify", R"({"user":"ann"})").error().status == 404);
  first.apply(put("p", R"({"label":"old","items":["q"]})"));
  first.apply(put("p", R"({"label":"abc","items":["a","b","c"]})"));
  first.apply(put("n", R"({"label":7,"items":[1,2]})"));
  Listener model;
  load_from_string(model, save_to_string(first));

  CHECK(*query(model, "patterns", "{}") == R"({"patterns":[{"name":"n","label":"7","length":2},
                                                           {"name":"p","label":"abc","length":3}]})"_json);
  CHECK(query(model, "patterns", R"({"name":"n"})")->at("patterns")[0]["items"] == R"(["1","2"])"_json);
  CHECK(*query(model, "classify", R"({"user":"ann"})") ==
        R"({"matches":[{"label":"abc","distance":0,"pattern":"p"}]})"_json);
  CHECK(query(model, "classify", R"({"sequences":[["1","x","2","y"]]})")->at("matches")[0]["distance"] ==
        0.5);
  CHECK(query(model, "classify", R"({"user":"bob"})").error().status == 404);

  model.apply({"patterns", "p", true, Request()});
  CHECK(query(model, "classify", R"({"user":"ann"})")->at("matches")[0]["label"] == "7");
  CHECK(query(model, "patterns", R"({"name":"p"})").error().status == 404);
}

TEST_CASE("a malformed pattern or request is refused") {
  const auto check = PatternStore<double>::commands()[0].check;
  CHECK_NOTHROW(check(put("p", R"({"label":"a","values":[1]})")));
  for (const char* body :
       {R"({"values":[1]})", R"({"label":"","values":[1]})", R"({"label":"a","values":[]})",
        R"({"label":"a","values":["1"]})", R"({"label":"a","values":[1e300]})"}) {
    CHECK_THROWS_AS(check(put("p", body)), BadRequest);
  }
  for (const char* arguments : {"{}", R"({"user":"ann","sequences":[]})", R"({"user":"ann","patterns":[3]})",
                                R"({"sequences":["a"],"patterns":[{"label":"a","items":["a"]}]})"}) {
    CHECK(query(Listener(), "classify", arguments).error().status == 400);
  }
}

TEST_CASE("the store and the work of one request are bounded") {
  PatternStore<double> store;
  const std::string small = R"({"label":"a","values":[1]})";
  for (std::size_t i = 0; i < kMostPatterns; ++i) REQUIRE(!store.apply(put(std::to_string(i), small)));
  CHECK(store.apply(put("one more", small))->cause == "limit");
  CHECK(!store.apply(put("0", small)));

  const Json longest = std::vector<int>(kLongestSequence);
  const Json request{{"sequences", Json(10, longest)},
                     {"patterns", Json(10, {{"label", "a"}, {"items", longest}})}};
  CHECK(query(Listener(), "classify", request.dump().c_str()).error().status == 413);
}

}  // namespace freshet::patterns

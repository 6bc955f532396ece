#include "online_models/core/kind.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "online_models/core/settings_reader.hpp"

namespace freshet {

EventShape DescriptionShape::as_event() const {
  EventShape shape{.key = id, .item = {}, .value = {}, .withdrawal = "__deleted"};
  for (const FieldShape& field : fields)
    shape.extras.push_back({field.name, ExtraType::text, field.aliases, true, true});
  shape.extras.push_back({shape.withdrawal, ExtraType::flag});
  return shape;
}

std::uint32_t Kind::revision(std::string_view method) const { return revisions.at(std::string(method)); }

const QuerySpec* Kind::query(std::string_view query_name) const {
  const auto found = std::ranges::find(queries, query_name, &QuerySpec::name);
  return found == queries.end() ? nullptr : &*found;
}

std::unique_ptr<Model> Kind::make(const Json& settings) const {
  SettingsReader reader(settings, "");
  auto model = create(reader);
  reader.finish();
  return model;
}

void refuse_unknown_arguments(const Request& request, const std::vector<Parameter>& known) {
  const auto require_known = [&](const std::string& name) {
    if (std::ranges::find(known, name, &Parameter::name) != known.end()) return;
    std::vector<std::string> names;
    std::ranges::transform(known, std::back_inserter(names), &Parameter::name);
    throw BadRequest(fmt::format("unknown argument '{}'{}", name, suggestion(name, names)));
  };
  for (const auto& parameter : request.parameters()) require_known(parameter.first);
  for (const auto& member : request.body().items()) require_known(member.key());
}

tl::expected<Json, Refusal> answer(const QuerySpec& query, const Model& model, const Request& request) {
  try {
    refuse_unknown_arguments(request, query.parameters);
    return query.run(model, request);
  } catch (const BadRequest& error) {
    return tl::unexpected(Refusal{"query", error.what(), error.status});
  }
}

}  // namespace freshet

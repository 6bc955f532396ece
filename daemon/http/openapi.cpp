// The OpenAPI description, made from the routes themselves.

#include <boost/algorithm/string/case_conv.hpp>
#include <nlohmann/json.hpp>

#include "daemon/engine/journal/canonical_event.hpp"
#include "daemon/http/route.hpp"

namespace freshet::http {
namespace {

using ValueType = Parameter::Type;

Json schema_of(ValueType type) {
  const auto plain = [](const char* name) { return Json{{"type", name}}; };
  const auto list = [](const Json& items) { return Json{{"type", "array"}, {"items", items}}; };
  switch (type) {
    case ValueType::text:
      return plain("string");
    case ValueType::texts:
      return list(plain("string"));
    case ValueType::integer:
      return plain("integer");
    case ValueType::number:
      return plain("number");
    case ValueType::flag:
      return plain("boolean");
    case ValueType::objects:
      return list(plain("object"));
    case ValueType::numbers:
      return list(plain("number"));
    case ValueType::arrays:
      return list(list(Json::object()));
  }
  return {};
}

Json schema_of(ExtraType type) {
  if (type == ExtraType::text) return schema_of(ValueType::text);
  return schema_of(type == ExtraType::number ? ValueType::number : ValueType::flag);
}

Json example_event(const Kind& kind) {
  const EventGenerator make_up = kind.make_up({.events = 1});
  JsonWriter writer;
  engine::write_canonical(writer, kind.fields, stream::Reading{make_up()});
  return Json::parse(writer.view());
}

Json event_body(const engine::ModelSpec& spec) {
  const EventShape& shape = spec.kind->fields;
  Json properties{
      {"ts", {{"description", "ISO 8601, or an epoch number in s, ms, us or ns. By default, now."}}},
      {"event_id", schema_of(ValueType::text)},
      {shape.key.name, schema_of(ValueType::text)}};
  if (!shape.item.name.empty()) properties[shape.item.name] = schema_of(ValueType::text);
  if (!shape.value.name.empty()) properties[shape.value.name] = schema_of(ValueType::number);
  for (const ExtraShape& extra : shape.extras) properties[extra.name] = schema_of(extra.type);
  const Json example = example_event(*spec.kind);
  const Json one{{"type", "object"}, {"properties", properties}};
  return {{"application/json",
           {{"schema", {{"oneOf", {one, {{"type", "array"}, {"items", one}}}}}}, {"example", example}}},
          {"application/x-ndjson", {{"schema", schema_of(ValueType::text)}}}};
}

Json describe_operation(const Route& route) {
  const Json example = route.example.empty() ? Json::object() : Json::parse(route.example);
  Json operation{{"summary", route.summary},
                 {"tags", Json::array({route.model ? route.model->name : "daemon"})},
                 {"parameters", Json::array()}};
  if (route.path.find("{id}") != std::string::npos) {
    operation["parameters"].push_back(
        {{"name", "id"}, {"in", "path"}, {"required", true}, {"schema", schema_of(ValueType::text)}});
  }
  Json body{{"type", "object"}};
  for (const Parameter& parameter : route.parameters) {
    if (route.body == Route::Body::arguments && parameter.name != "wait") {
      (body["properties"][parameter.name] = schema_of(parameter.type))["description"] = parameter.description;
      if (parameter.required) body["required"].push_back(parameter.name);
    } else if (parameter.type < ValueType::objects) {
      Json& entry = operation["parameters"].emplace_back(Json{{"name", parameter.name},
                                                              {"in", "query"},
                                                              {"required", parameter.required},
                                                              {"description", parameter.description},
                                                              {"schema", schema_of(parameter.type)}});
      if (example.contains(parameter.name)) entry["example"] = example[parameter.name];
    }
  }
  if (route.body == Route::Body::events) {
    operation["requestBody"]["content"] = event_body(*route.model);
  } else if (route.body != Route::Body::none) {
    operation["requestBody"]["content"]["application/json"] = {{"schema", body}, {"example", example}};
  }
  Json& responses = operation["responses"];
  responses["200"]["description"] = "Done";
  if (route.path.starts_with("/v1/"))
    responses["200"]["content"]["application/json"]["schema"]["type"] = "object";
  if (route.right == Right::admin)
    responses["202"]["description"] = "Stored in the log, and not yet reflected in the answers";
  responses["default"]["$ref"] = "#/components/responses/Problem";
  if (route.right == Right::none) operation["security"] = Json::array();
  if (route.right == Right::admin) operation["description"] = "Needs the admin token, where tokens are set.";
  return operation;
}

}  // namespace

Json describe_routes(const std::vector<Route>& routes) {
  Json description = Json::parse(R"({
    "openapi": "3.0.3",
    "info": {"title": "Freshet", "version": ")" FRESHET_VERSION R"("},
    "security": [{"token": []}],
    "components": {
      "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
      "responses": {"Problem": {
        "description": "What went wrong",
        "content": {"application/problem+json": {"schema": {
          "type": "object",
          "properties": {"title": {"type": "string"}, "status": {"type": "integer"}, "detail": {"type": "string"}}}}}}}}})");
  for (const Route& route : routes) {
    description["paths"][route.path][boost::to_lower_copy(route.method)] = describe_operation(route);
  }
  return description;
}

}  // namespace freshet::http

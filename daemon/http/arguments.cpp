#include "daemon/http/arguments.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <nlohmann/json.hpp>

namespace freshet::http {

Json parse_body(std::string_view body) {
  constexpr std::size_t kDeepestBody = 16;
  if (body.starts_with("\xEF\xBB\xBF")) body.remove_prefix(3);
  if (body.find_first_not_of(" \t\r\n") == std::string_view::npos) return Json::object();
  // nlohmann has no limit on depth, and copying a deep document would overflow the stack.
  simdjson::dom::parser checker;
  simdjson::dom::object object;
  auto error = checker.allocate(body.size(), kDeepestBody);
  if (error == simdjson::SUCCESS) error = checker.parse(body.data(), body.size()).get(object);
  if (error != simdjson::SUCCESS) {
    throw BadRequest(fmt::format("the body must be a JSON object, at most {} levels deep: {}", kDeepestBody,
                                 simdjson::error_message(error)));
  }
  return Json::parse(body);
}

std::string to_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace freshet::http

#include "daemon/http/message.hpp"

#include <boost/beast/http/status.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <nlohmann/json.hpp>

#include "daemon/http/arguments.hpp"

namespace freshet::http {
namespace {

/// Only escapes are checked: people type spaces, brackets and accents into URLs as they are.
std::string percent_decoded(std::string_view text, bool plus_is_space) {
  const auto encoded = boost::urls::make_pct_string_view(text);
  if (!encoded) throw BadRequest("the URL has a '%' that starts no escape; write it as %25");
  return encoded->decode({plus_is_space});
}

std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(rest.size(), taken.size() + 1));
  return taken;
}

}  // namespace

Response json_response(const Json& body, int status) { return {status, to_text(body)}; }

Response problem_response(int status, std::string_view detail) {
  const std::string title =
      boost::beast::http::obsolete_reason(static_cast<boost::beast::http::status>(status));
  Response response{status, to_text({{"title", title}, {"status", status}, {"detail", detail}}),
                    "application/problem+json"};
  if (status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

std::string detail_of(const Response& response) {
  const Json problem = Json::parse(response.body, nullptr, false);
  return problem.contains("detail") && problem["detail"].is_string()
             ? problem["detail"].get<std::string>()
             : "HTTP status " + std::to_string(response.status);
}

Target::Target(std::string_view target) {
  std::string_view path = take_until(target, '?');
  if (!take_until(path, '/').empty()) throw BadRequest("the path must start with '/'");
  while (!path.empty()) segments.push_back(percent_decoded(take_until(path, '/'), false));
  while (!target.empty()) {
    std::string_view value = take_until(target, '&');
    if (value.empty()) continue;
    const std::string_view name = take_until(value, '=');
    parameters.emplace_back(percent_decoded(name, true), percent_decoded(value, true));
  }
}

std::string percent_encoded(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

std::string with_query(std::string path, const Request::Parameters& parameters) {
  char separator = '?';
  for (const auto& [name, value] : parameters) {
    path.append(1, std::exchange(separator, '&'))
        .append(percent_encoded(name))
        .append("=")
        .append(percent_encoded(value));
  }
  return path;
}

}  // namespace freshet::http

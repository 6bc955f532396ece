#include "daemon/http/access.hpp"

#include <arpa/inet.h>

#include <boost/algorithm/string/predicate.hpp>

#include "stream/input/base64.hpp"

namespace freshet::http {
namespace {

/// In a time that does not tell how much of a guess was right.
bool is_token(std::string_view given, std::string_view token) {
  unsigned difference = given.size() == token.size() && !token.empty() ? 0 : 1;
  for (std::size_t i = 0; i < token.size(); ++i)
    difference |= static_cast<unsigned char>(token[i] ^ (i < given.size() ? given[i] : 0));
  return difference == 0;
}

/// A bearer token; or, since a browser can send nothing else for a page, the password of basic
/// authentication.
std::string token_in(std::string_view authorization) {
  const std::string_view credentials =
      authorization.substr(std::min(authorization.size(), authorization.rfind(' ') + 1));
  if (boost::istarts_with(authorization, "Bearer "))
    return std::string(authorization.substr(authorization.find(' ') + 1));
  if (!boost::istarts_with(authorization, "Basic ")) return "";
  const std::string pair = stream::from_base64(credentials).value_or("");
  return pair.substr(pair.find(':') + 1);
}

std::string without_port(std::string_view host) {
  return std::string(host.starts_with('[') ? host.substr(1, host.find(']') - 1)
                                           : host.substr(0, host.find(':')));
}

bool is_listed(const settings::HttpSettings& settings, std::string_view host) {
  return std::ranges::any_of(settings.allowed_hosts, [&](const std::string& allowed) {
    return boost::iequals(allowed, host) || boost::iequals(allowed, without_port(host));
  });
}

/// Any other name may be a web site's, pointed at this machine so that its pages can read from it.
bool names_this_machine(std::string_view host) {
  const std::string name = without_port(host);
  in_addr address{};
  const bool numeric = inet_pton(AF_INET, name.c_str(), &address) == 1;
  return name.empty() || name == "::1" || boost::iequals(name, "localhost") ||
         (numeric && name.starts_with("127."));
}

}  // namespace

std::optional<Response> deny(const settings::HttpSettings& settings, const Message& request, Right needed) {
  if (needed == Right::none) return std::nullopt;
  if (!request.origin.empty()) {
    const std::size_t scheme_end = request.origin.find("://");
    const std::string site = scheme_end == std::string::npos ? "null" : request.origin.substr(scheme_end + 3);
    if (!boost::iequals(site, request.host) && !is_listed(settings, site)) {
      return problem_response(403, "requests from other sites' pages are refused; see http.allowed_hosts");
    }
  }
  if (settings.admin_token.empty() && settings.read_token.empty()) {
    if (names_this_machine(request.host) || is_listed(settings, request.host)) return std::nullopt;
    return problem_response(
        403, "the Host header must be localhost, a loopback address or one of http.allowed_hosts");
  }
  const std::string token = token_in(request.authorization);
  if (is_token(token, settings.admin_token)) return std::nullopt;
  if (is_token(token, settings.read_token)) {
    return needed == Right::read ? std::nullopt
                                 : std::optional(problem_response(403, "this needs the admin token"));
  }
  Response response = problem_response(401, "send a valid token as 'Authorization: Bearer TOKEN'");
  response.headers.emplace_back("WWW-Authenticate", "Bearer");
  response.headers.emplace_back("WWW-Authenticate",
                                R"(Basic realm="Freshet: any name, and a token as the password")");
  return response;
}

}  // namespace freshet::http

#include "daemon/cli/remote.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/commands.hpp"
#include "daemon/http/client.hpp"

namespace freshet::cli {

Send remote_daemon(const settings::Settings& settings, const std::string& url) {
  constexpr std::chrono::minutes kPatience{11};  // Longer than the daemon waits for anything.
  const std::string& token =
      settings.http.admin_token.empty() ? settings.http.read_token : settings.http.admin_token;
  try {
    return [client = std::make_shared<http::Client>(url.empty() ? settings.http.url() : url), token,
            kPatience](http::Message request) {
      if (!token.empty()) request.authorization = "Bearer " + token;
      return client->send(request, kPatience);
    };
  } catch (const std::invalid_argument& error) {
    throw UsageError(error.what());
  }
}

Json require_success(const http::Response& response) {
  if (response.status == 400) throw UsageError(http::detail_of(response));
  if (response.status == 401)
    throw std::runtime_error("the daemon wants a valid token: set FRESHET_ADMIN_TOKEN or FRESHET_READ_TOKEN");
  if (response.status >= 300) throw std::runtime_error(http::detail_of(response));
  Json body = Json::parse(response.body, nullptr, false);
  if (!body.is_object()) throw std::runtime_error("the answer is not a Freshet daemon's");
  return body;
}

std::string model_path(std::string_view model, std::string_view rest) {
  return fmt::format("/v1/models/{}/{}", http::percent_encoded(model), rest);
}

}  // namespace freshet::cli

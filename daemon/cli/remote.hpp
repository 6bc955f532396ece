#pragma once

#include "daemon/http/message.hpp"
#include "daemon/settings/settings.hpp"

namespace freshet::cli {

using Send = std::function<http::Response(http::Message)>;

/// Sends to the daemon at `url`, or if that is empty at the `listen` setting, with the settings' token.
Send remote_daemon(const settings::Settings& settings, const std::string& url);

/// The body of a good answer. Throws UsageError for a bad request, and otherwise runtime_error.
Json require_success(const http::Response& response);

std::string model_path(std::string_view model, std::string_view rest);

}  // namespace freshet::cli

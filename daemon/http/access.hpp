#pragma once

#include <optional>

#include "daemon/http/message.hpp"
#include "daemon/settings/settings.hpp"

namespace freshet::http {

enum class Right { none, read, admin };

/// The answer to give instead, unless the request's headers allow it `needed`.
std::optional<Response> deny(const settings::HttpSettings& settings, const Message& request, Right needed);

}  // namespace freshet::http

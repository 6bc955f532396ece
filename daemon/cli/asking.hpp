#pragma once

#include "daemon/cli/commands.hpp"
#include "online_models/core/request.hpp"

namespace freshet::cli {

/// Asks one query. Throws as `require_success` does.
using Ask = std::function<Json(const Request::Parameters&)>;

/// Asks the daemon, or with --from a model that first learns those files.
Ask asker(const Settings& settings, const Arguments& arguments, const std::string& query);

/// Of the command line's KEY=VALUE pairs. Throws UsageError.
Request::Parameters parameters_of(const Arguments& arguments);

/// Visits the answer, and the page after it for as long as it names one.
void for_each_page(const Ask& ask, Request::Parameters parameters,
                   const std::function<void(const Json&)>& visit);

}  // namespace freshet::cli

#pragma once

#include "daemon/cli/commands.hpp"
#include "daemon/cli/remote.hpp"

namespace freshet::cli {

/// Does `work` on the daemon that runs the model, or if there is none on an engine that is run just for it.
void administer(const Settings& settings, const Arguments& arguments,
                const std::function<void(const Send&)>& work);

/// Without the other models, if one is named.
Settings only_model(Settings settings, const std::string& model);

/// The settings with which the daemon runs a model.
engine::SpecPointer running_spec(const Send& send, const std::string& model);

/// Repeats a request until its answer is `final`, also while the daemon restarts.
Json ask_until(const Send& send, const http::Message& request, const std::function<bool(const Json&)>& final);

}  // namespace freshet::cli

#pragma once

#include "daemon/http/route.hpp"
#include "daemon/metrics/metrics.hpp"

namespace freshet::http {

/// Finds a request's route, checks its right, and runs it. The server and the command line both call it.
/// Thread-safe.
class Api {
 public:
  Api(const engine::Service& service, const metrics::Metrics& metrics, settings::HttpSettings settings);

  /// What a request's headers tell before its body is read.
  struct Screening {
    std::optional<Response> refusal;  ///< The answer to give instead, if any.
    double memory_per_byte;           ///< What handling the body takes.
  };
  [[nodiscard]] Screening screen(const Message& request) const;
  [[nodiscard]] Reply handle(const std::shared_ptr<const Message>& request) const;

 private:
  struct Match {
    const Route* route = nullptr;
    std::string id;
    Request::Parameters parameters;
    std::optional<Response> refusal;
  };

  void add(std::vector<Route> routes, const engine::SpecPointer& model = nullptr);
  [[nodiscard]] Match match(const Message& request) const;
  [[nodiscard]] Response not_found(const Target& target) const;
  [[nodiscard]] Reply run(Match match, const std::shared_ptr<const Message>& request) const;

  const engine::Service& service_;
  const settings::HttpSettings settings_;
  mutable Peers peers_;
  std::vector<Route> routes_;
  std::vector<std::vector<std::string>> patterns_;  // The segments of each route's path.
};

}  // namespace freshet::http

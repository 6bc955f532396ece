#pragma once

#include "daemon/engine/service.hpp"

namespace freshet::metrics {

/// The process's Prometheus metrics. Thread-safe.
class Metrics final : public engine::Observer {
 public:
  explicit Metrics(const std::vector<engine::SpecPointer>& models);
  ~Metrics() override;

  void committed(const std::string& model, const Commit& commit) override;
  /// `route` is one of a fixed set of names.
  void answered(std::string_view route, int status, double seconds);

  /// In the text format, with what the service's shards hold now.
  [[nodiscard]] std::string scrape(const engine::Service& service) const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace freshet::metrics

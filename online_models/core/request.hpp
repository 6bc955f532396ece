#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "online_models/core/json.hpp"

namespace freshet {

/// Thrown while a request is being taken apart; `answer` turns it into a Refusal.
struct BadRequest : std::runtime_error {
  explicit BadRequest(const std::string& detail, int http_status = 400)
      : runtime_error(detail), status(http_status) {}
  int status;
};

/// An id given as a JSON string or whole number. `what` names it in the error.
std::string id_from(const Json& value, std::string_view what);

/// The shortest decimal that reads back as `value`, so that 0.9F is written as 0.9.
double as_decimal(float value);

/// A query's arguments. The getters look in the parameters and then in the body, and throw BadRequest.
class Request {
 public:
  using Parameters = std::vector<std::pair<std::string, std::string>>;

  explicit Request(Parameters parameters = {}) : parameters_(std::move(parameters)) {}
  /// `body` is an object.
  Request(Parameters parameters, Json body);

  [[nodiscard]] const Parameters& parameters() const { return parameters_; }
  [[nodiscard]] const Json& body() const;

  [[nodiscard]] std::optional<std::string> text(std::string_view name) const;
  [[nodiscard]] std::string required_text(std::string_view name) const;
  /// A repeated parameter, or an array in the body.
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
  [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t fallback, std::int64_t least,
                                     std::int64_t most) const;
  [[nodiscard]] double number(std::string_view name, double fallback, double least, double most) const;
  [[nodiscard]] bool flag(std::string_view name, bool fallback) const;
  /// An array in the body with at most `most` elements, or null if there is none.
  [[nodiscard]] const Json* array(std::string_view name, std::size_t most) const;

 private:
  [[nodiscard]] const Json* member(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> scalar(std::string_view name) const;

  Parameters parameters_;
  std::shared_ptr<const Json> body_;
};

}  // namespace freshet

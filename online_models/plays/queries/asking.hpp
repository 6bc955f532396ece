#pragma once

#include "online_models/plays/plays_model.hpp"

namespace freshet::plays {

inline const PlaysModel& plays_of(const Model& model) { return static_cast<const PlaysModel&>(model); }

/// `own`, followed by the parameters that say whom a list is for.
std::vector<Parameter> with_listener_parameters(std::vector<Parameter> own = {});
Parameter exclude_bought_parameter();

/// Whom a request's list is for, and what it may hold.
struct Asking {
  /// For the request's `user`, with its `after` just played, less any songs that are unknown. Throws
  /// BadRequest.
  static Asking of(const PlaysModel& model, const Request& request);

  /// Each entry has its score as `figure`, by way of `to_figure`, and the reason for it.
  [[nodiscard]] Json list(std::span<const Scored> ranked, catalogue::ListShape shape, const char* figure,
                          float (*to_figure)(const catalogue::Listed&)) const;
  [[nodiscard]] Json recommend(catalogue::ListShape shape) const;

  const PlaysModel& model;
  Listening listening;
  catalogue::ListFilter filter;
};

Json list_answer(Json items, bool is_personal);

}  // namespace freshet::plays

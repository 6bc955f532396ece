#include <fmt/format.h>

#include <Eigen/SVD>
#include <nlohmann/json.hpp>

#include "online_models/catalogue/item_space.hpp"

namespace freshet::catalogue {
namespace {

constexpr std::int64_t kUsualPoints = 300;
constexpr std::int64_t kMostPoints = 5000;

/// One column for each item, less their mean.
Eigen::MatrixXd centred_points(const ItemSpace& space, std::span<const Scored> items) {
  // A second dimension of zeros gives one-dimensional vectors a second component.
  const auto dimensions = std::max<Eigen::Index>(2, std::ssize(space.vector_of(items.front().index)));
  Eigen::MatrixXd points = Eigen::MatrixXd::Zero(dimensions, std::ssize(items));
  for (Eigen::Index column = 0; column < points.cols(); ++column) {
    std::ranges::copy(space.vector_of(items[column].index), points.col(column).data());
  }
  const Eigen::VectorXd mean = points.rowwise().mean();
  return points.colwise() - mean;
}

}  // namespace

std::vector<Parameter> map_parameters() {
  return with_filter_parameters(
      {{"n", Parameter::Type::integer,
        fmt::format("How many items: {} by default, at most {}.", kUsualPoints, kMostPoints)}});
}

Json map(const ItemSpace& space, const Request& request) {
  TopK active(static_cast<std::size_t>(request.integer("n", kUsualPoints, 1, kMostPoints)));
  const ListFilter filter(space.catalogue, space.items, request);
  filter.for_each_candidate([&](Index item) {
    const float activity = space.activity_of(item);
    if (activity > active.threshold() && filter.allows(item)) active.offer(activity, item);
  });
  Json answer = {{"items", Json::array()}, {"explained", {0.0, 0.0}}};
  if (active.best().empty()) return answer;

  const Eigen::MatrixXd points = centred_points(space, active.best());
  // The scatter matrix has the points' own singular vectors, and is small and square.
  const Eigen::JacobiSVD<Eigen::MatrixXd, Eigen::NoQRPreconditioner> svd(
      points.lazyProduct(points.transpose()), Eigen::ComputeFullU);
  Eigen::MatrixXd axes = svd.matrixU().leftCols(2);
  const double scatter = svd.singularValues().sum();
  for (int axis = 0; axis < 2; ++axis) {
    // An axis has no sign of its own. Fixing one keeps the picture from flipping between calls.
    if (axes.col(axis).maxCoeff() < -axes.col(axis).minCoeff()) axes.col(axis) *= -1;
    if (scatter > 0) answer["explained"][axis] = svd.singularValues()[axis] / scatter;
  }
  for (Eigen::Index column = 0; column < points.cols(); ++column) {
    Json entry = space.catalogue.describe(space.items.name(active.best()[column].index));
    entry["x"] = axes.col(0).dot(points.col(column));
    entry["y"] = axes.col(1).dot(points.col(column));
    answer["items"].push_back(std::move(entry));
  }
  return answer;
}

}  // namespace freshet::catalogue

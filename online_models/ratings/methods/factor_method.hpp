#pragma once

#include "online_models/core/archive.hpp"
#include "online_models/ratings/methods/parameters.hpp"

namespace freshet::ratings {

/// What all methods share: a row of parameters per user and item, whose tail begins with its factors.
template <class User, class Item, class Table>
class FactorMethod : public Method {
 public:
  void reset_user(Index user) override { users.reset(user); }
  void reset_item(Index item) override { items.reset(item); }
  void drop_user(Index user) override { users.drop(user); }
  void drop_item(Index item) override { items.drop(item); }
  void prefetch_places(Index user, Index item) const override {
    users.prefetch_place(user);
    items.prefetch_place(item);
  }
  void prefetch_rows(Index user, Index item) const override {
    users.prefetch(user);
    items.prefetch(item);
  }
  [[nodiscard]] std::span<const float> user_vector(Index user) const override {
    return {tail_of(users.read(user)), factors_};
  }
  [[nodiscard]] std::span<const float> item_vector(Index item) const override {
    return {tail_of(items.read(item)), factors_};
  }
  [[nodiscard]] std::size_t bytes_per_user() const override { return users.bytes_per_row(); }
  [[nodiscard]] std::size_t bytes_per_item() const override { return items.bytes_per_row(); }
  void transfer(Archive& archive) override {
    archive.section(name_, 1);
    archive(users, items, random_);
  }

  Parameters<User, Table> users;
  Parameters<Item, Table> items;

 protected:
  /// `name` is a literal.
  FactorMethod(std::string_view name, std::size_t factors, std::size_t user_packets, std::size_t item_packets)
      : users(user_packets), items(item_packets), name_(name), factors_(factors) {}

  [[nodiscard]] std::size_t packets() const { return packets_for(factors_); }
  Random& random() { return random_; }

  [[nodiscard]] float affinity(const float* tastes, const float* traits) const {
    Packet products = packet(tastes) * packet(traits);
    for (std::size_t k = 1; k < packets(); ++k) products += packet(tastes, k) * packet(traits, k);
    return products.sum();
  }

  /// Called after an item's first rating, so that the noise is not in that prediction.
  void perturb_item(Index item, float deviation) {
    perturb({tail_of(items.write(item)), factors_}, deviation, random_);
  }

  /// Starts the user and the item afresh unless their parameters are `sane`.
  Update conclude(const Interaction& interaction, float predicted, bool sane) {
    if (!sane) [[unlikely]] {
      reset_user(interaction.user);
      reset_item(interaction.item);
    }
    return {predicted, !sane};
  }

 private:
  std::string_view name_;
  std::size_t factors_;
  Random random_;
};

}  // namespace freshet::ratings

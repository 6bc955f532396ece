#pragma once

#include <memory>

#include "common/extras.hpp"
#include "online_models/core/archive.hpp"
#include "online_models/plays/actions.hpp"

namespace freshet::plays {

/// For EventShape::extras.
std::vector<ExtraShape> play_extras();

/// For sequence::Play::session.
std::uint64_t session_hash(std::optional<std::string_view> id);

/// Tells what the extra fields of plays mean. It learns how long items are usually played.
class PlayReader {
 public:
  struct Meaning {
    Action action{};
    std::uint64_t session = 0;
    std::optional<std::string_view> artist{};
  };

  explicit PlayReader(ActionNames names);

  Meaning read(const Event& event) { return event.extras.empty() ? Meaning{} : read_extras(event); }

  /// Events whose `action` had no known name, and so counted as ordinary plays.
  [[nodiscard]] std::uint64_t unknown_actions() const { return unknown_actions_; }
  void reset_count() { unknown_actions_ = 0; }
  void transfer(Archive& archive) { archive(long_play_ms_, unknown_actions_); }

 private:
  Meaning read_extras(const Event& event);
  bool is_cut_short(double ms_played);

  std::shared_ptr<const ActionNames> names_;
  Extra<std::string_view> action_;
  Extra<double> ms_played_;
  Extra<bool> skipped_;
  Extra<std::string_view> session_;
  Extra<std::string_view> artist_;
  float long_play_ms_ = 240'000;  // One play in ten is longer.
  std::uint64_t unknown_actions_ = 0;
};

}  // namespace freshet::plays

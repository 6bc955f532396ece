#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/event.hpp"
#include "common/refusal.hpp"
#include "online_models/core/report.hpp"
#include "online_models/core/request.hpp"

namespace freshet {

class Archive;
class IdTable;
class Outbox;

/// A change other than an event: PUT or DELETE of `id` in a collection such as "items".
struct Command {
  std::string collection;
  std::string id;
  bool remove = false;
  Request arguments;
};

/// One model's state. It does no I/O, reads no clock and starts no thread, so the same calls give the same
/// state bytes. One thread changes it; any number may call the const members of one that is not changing.
class Model {
 public:
  virtual ~Model() = default;

  /// Why `event` may not be learned now, if so.
  [[nodiscard]] virtual std::optional<Refusal> check(const Event& event) const = 0;
  /// Predicts, scores, learns and publishes an event that passed `check`, then evicts down to the memory
  /// limit.
  virtual void learn(const Event& event, Outbox& outbox) = 0;
  static constexpr std::size_t kLookAhead = 6;
  /// A hint that `event` is `kLookAhead` events away, so that its memory can be on its way.
  virtual void prefetch(const Event& /*event*/) const {}

  /// Whether `advance` has work. Asked often, and only while no event is waiting.
  [[nodiscard]] virtual bool due(std::int64_t /*now_ms*/) const { return false; }
  /// Does about a millisecond of the work that the passing of time calls for.
  virtual void advance(std::int64_t /*now_ms*/, Outbox& /*outbox*/) {}
  /// The input has ended for good: publishes what was held back.
  virtual void flush(Outbox& /*outbox*/) {}

  /// Carries out a command that passed its CommandSpec's `check`. A refusal changes nothing.
  virtual std::optional<Refusal> apply(const Command& command) = 0;
  /// Takes what users have described (items, patterns, named days) from `other`, which is of the same kind.
  virtual void take_descriptions(const Model& other) = 0;
  /// An event that was rolled back is left out here too, so its time is unknown and not silent.
  virtual void pass_over(const Event& /*event*/) {}
  /// For a model that is rolled back to before `present`: the time between is unknown, and what `present` has
  /// published is not published again.
  virtual void resume_after(const Model& /*present*/) {}
  /// For a model that has learned all the events of `present` anew, unheard, and is to replace it: goes on
  /// with the record that `present` would have published next.
  virtual void catch_up_with(const Model& /*present*/, std::int64_t /*now_ms*/) {}
  /// Drops all that is held about one key, leaving no byte of its id.
  virtual void forget(std::string_view key) = 0;
  /// The users or series that it holds.
  [[nodiscard]] virtual const IdTable& keys() const = 0;
  /// Refits by sweeps over what the model remembers. False if the method has no such fit.
  virtual bool refit(int /*sweeps*/) { return false; }

  [[nodiscard]] virtual Report report() const = 0;
  /// What its operator should hear once, if anything. Cheap while there is nothing.
  [[nodiscard]] virtual std::string notice() const { return ""; }
  /// Zeroes the report's scores and counters.
  virtual void reset_report() = 0;

  /// Computed from counts, never from the allocator.
  [[nodiscard]] virtual std::size_t memory_bytes() const = 0;
  [[nodiscard]] std::size_t memory_limit() const { return memory_limit_; }
  void limit_memory(std::size_t bytes) { memory_limit_ = bytes; }

  /// A frozen copy that shares its pages with this one: cheap at any size.
  [[nodiscard]] virtual std::unique_ptr<Model> clone() const = 0;
  /// Saves, or loads into a model just made. Settings are not part of the state: those that
  /// SettingsReader::fix does not name may differ between saving and loading.
  virtual void transfer(Archive& archive) = 0;

 private:
  std::size_t memory_limit_ = std::numeric_limits<std::size_t>::max();
};

/// Gives `to`, which is just made, the state of `from`, as saving and loading would. The two then share their
/// pages until either writes, so no table is copied. Call it where `from.clone()` may be called.
void share_state(const Model& from, Model& to);

/// A digest of the state that `model` would save. It covers all but the tables' pages, and of those each one
/// whose running number % `slices` is `slice`. Call it where `model.clone()` may be called.
[[nodiscard]] std::uint64_t digest_of(const Model& model, std::uint32_t slice, std::uint32_t slices);

}  // namespace freshet

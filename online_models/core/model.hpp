#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "online_models/core/report.hpp"
#include "online_models/core/request.hpp"

namespace freshet {

class Archive;
class Outbox;

/// What happened, in the fields that the kind's EventFields name. Ids are valid UTF-8 of 1 to 512 bytes.
struct Event {
  std::string_view key;                                     ///< The user or series.
  std::string_view item;                                    ///< Empty if the kind has none.
  double value = std::numeric_limits<double>::quiet_NaN();  ///< Finite, or NaN if the event has none.
  std::int64_t ts_ms = 0;   ///< When it happened: from the year 1 to a little after `now_ms`.
  std::int64_t now_ms = 0;  ///< The time stamped on its batch. Together these are a model's only clocks.
};

struct Rejection {
  std::string_view cause;  ///< A literal such as "range" or "late": a metric label.
  std::string reason;      ///< For a person: the field, the value and the setting that would help.
};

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
  [[nodiscard]] virtual std::optional<Rejection> check(const Event& event) const = 0;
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
  virtual std::optional<Rejection> apply(const Command& command) = 0;
  /// Takes what users have described (items, patterns) from `other`, which is of the same kind.
  virtual void take_descriptions(const Model& other) = 0;
  /// Drops all that is held about one key, leaving no byte of its id.
  virtual void forget(std::string_view key) = 0;
  virtual void for_each_key(const std::function<void(std::string_view)>& visit) const = 0;
  /// Refits by sweeps over what the model remembers. False if the method has no such fit.
  virtual bool refit(int /*sweeps*/) { return false; }

  [[nodiscard]] virtual Report report() const = 0;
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

}  // namespace freshet

#pragma once

#include <fmt/format.h>

#include <vector>

#include "daemon/engine/learning/erasures.hpp"
#include "daemon/engine/learning/progress.hpp"
#include "online_models/core/model.hpp"

/// The journal's records, as docs/formats.md describes them.
namespace freshet::engine::journal {

enum class Type : std::uint8_t {
  takeover = 1,  ///< A new owner has fenced the last. `sequence` is its random token, and the body its name.
  batch = 2,     ///< The body holds entries.
  restart = 3,   ///< The state is replaced. The body is the manifest of its snapshot.
};

struct Record {
  Type type;
  std::uint64_t sequence;
  std::int64_t time_ms;
  std::string_view body;
};

std::string encode(const Record& record);
/// The result views `bytes`. Throws DamagedState.
Record decode(std::string_view bytes);

/// Every way in which a batch changes a shard's state.
class Changes {
 public:
  virtual ~Changes() = default;
  /// `id_hash` is 0 for an event without an `event_id`.
  virtual void learn(const Event& event, std::uint64_t id_hash) = 0;
  virtual void advance() = 0;
  virtual void erase(std::string_view key, Erasure erasure) = 0;
  /// A model's command, in the inbox's form.
  virtual void command(std::string_view json) = 0;
  virtual void settings(std::string_view block) = 0;
  virtual void progress(Progress progress) = 0;
};

/// Makes a batch's changes again. Throws DamagedState.
void read_batch(const Record& batch, Changes& changes);

/// Encodes changes as the bodies of batches, each small enough for one record of the log.
class BatchWriter final : public Changes {
 public:
  void learn(const Event& event, std::uint64_t id_hash) override;
  void advance() override;
  void erase(std::string_view key, Erasure erasure) override;
  void command(std::string_view json) override;
  void settings(std::string_view block) override;
  void progress(Progress progress) override;

  [[nodiscard]] bool empty() const { return bytes_.size() == 0; }
  [[nodiscard]] std::size_t bytes() const { return bytes_.size(); }
  [[nodiscard]] std::vector<std::string_view> bodies() const;
  void clear();

 private:
  template <class... Fields>
  void entry(const Fields&... fields);

  fmt::memory_buffer bytes_;
  std::vector<std::size_t> body_starts_{0};
};

}  // namespace freshet::engine::journal

#pragma once

#include <fmt/format.h>

#include <vector>

#include "daemon/engine/journal/field_reader.hpp"
#include "daemon/engine/learning/erasures.hpp"
#include "daemon/engine/learning/progress.hpp"
#include "daemon/engine/version.hpp"

/// The journal's records, as docs/formats.md describes them.
namespace freshet::engine::journal {

enum class Type : std::uint8_t {
  takeover = 1,  ///< A new owner has fenced the last. `sequence` is its random token, and the body its URL.
  batch = 2,     ///< The body holds entries.
  restart = 3,   ///< The state is replaced. The body is the manifest of its snapshot.
};

enum class Entry : std::uint8_t {
  event = 1,
  event_with_id,
  advance,
  erase,
  command,
  settings,
  progress,
  limit_memory,
  leave_inbox,
  digest,
};

/// What a record with one entry takes beside that entry's text, and more.
constexpr std::size_t kRecordOverheadBytes = 64;

struct Record {
  Type type;
  Version version;  ///< Of the owner that wrote it.
  std::uint64_t sequence;
  std::int64_t time_ms;
  std::string_view body;
};

std::string encode(const Record& record);
/// The result views `bytes`. Throws DamagedState or NewerState.
Record decode(std::string_view bytes);

/// The result of `digest_of` for the owner's model.
struct Digest {
  std::uint32_t slice;
  std::uint32_t slices;
  std::uint64_t value;
};

/// Every way in which a batch changes a shard's state.
class Changes {
 public:
  virtual ~Changes() = default;
  /// `id_hash` is 0 for an event without an `event_id`.
  virtual void learn(const Event& event, std::uint64_t id_hash) = 0;
  virtual void advance(std::int64_t through_ms) = 0;
  virtual void erase(const Erasure& erasure) = 0;
  /// A model's own command, in the inbox's form.
  virtual void command(std::string_view json) = 0;
  virtual void settings(std::string_view stored) = 0;
  virtual void limit_memory(std::uint64_t bytes) = 0;
  virtual void leave_inbox() = 0;
  virtual void progress(Progress progress) = 0;
  /// It changes nothing.
  virtual void digest(const Digest& /*digest*/) {}
};

/// Makes a batch's changes again. Throws DamagedState.
void read_batch(const Record& batch, Changes& changes);

/// Encodes changes as the bodies of batches. Each fits into a record of any topic, unless it is one long
/// entry.
class BatchWriter final : public Changes {
 public:
  void learn(const Event& event, std::uint64_t id_hash) override;
  void advance(std::int64_t through_ms) override;
  void erase(const Erasure& erasure) override;
  void command(std::string_view json) override;
  void settings(std::string_view stored) override;
  void limit_memory(std::uint64_t bytes) override;
  void leave_inbox() override;
  void progress(Progress progress) override;
  void digest(const Digest& digest) override;

  [[nodiscard]] std::vector<std::string_view> bodies() const;
  void clear();

 private:
  template <class... Fields>
  void entry(const Fields&... fields);

  fmt::memory_buffer bytes_;
  std::vector<std::size_t> body_starts_{0};
};

}  // namespace freshet::engine::journal

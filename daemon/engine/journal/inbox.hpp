#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/refusal.hpp"

/// The records of a model's inbox, as docs/formats.md describes them. The first byte tells them apart.
namespace freshet::engine::inbox {

constexpr char kCommandMark = '!';
constexpr char kRejectionMark = '?';
constexpr char kHistoryMark = '<';
/// Of a command, or of an event that was refused, where the topics take as much.
constexpr std::size_t kLargestRecordBytes = std::size_t{512} << 10;

/// An event that was refused when it was posted, on its way to the rejected topic. It is cut to `most_bytes`.
std::string encode_rejection(const Refusal& refusal, std::string_view original, std::size_t most_bytes);
/// Takes the refusal off the front of such a record, which leaves the event.
Refusal take_refusal(std::string_view& record);

/// Starts a record of history. Its events follow, in canonical form, a line each.
std::string history_head(std::uint64_t upload);
/// Nothing unless it is a record of history.
std::optional<std::uint64_t> upload_of(std::string_view record);
inline std::string_view history_in(std::string_view record) { return record.substr(record.find('\n') + 1); }

}  // namespace freshet::engine::inbox

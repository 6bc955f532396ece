#pragma once

#include "stream/file/event_files.hpp"
#include "stream/file/file_plan.hpp"

namespace freshet::stream {

/// Readings, one after another.
class ReadingStream {
 public:
  virtual ~ReadingStream() = default;
  /// Null at the end. Sets the line, index and original bytes of `place`.
  virtual const Reading* next(Place& place) = 0;
};

/// One pass over a file's rows, which reads them with `next` or finds their unchecked fields with `scan`.
/// Throws InputError.
class FileRows : public ReadingStream {
 public:
  enum class Depth {
    all_fields,
    time_and_mark,  ///< The time, and the numbers if their decimal mark could be in doubt.
  };

  /// `plan` must outlive the pass.
  static std::unique_ptr<FileRows> open(const FilePlan& plan, std::int64_t now_ms);

  /// False at the end. Sets `fields` to what the next row holds, or to null if it is surely no event.
  virtual bool scan(Depth depth, const Fields*& fields) = 0;
  [[nodiscard]] virtual std::int64_t line() const = 0;
};

}  // namespace freshet::stream

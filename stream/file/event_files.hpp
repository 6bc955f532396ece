#pragma once

#include <functional>

#include "stream/file/input_error.hpp"
#include "stream/input/decoder.hpp"
#include "stream/input/findings.hpp"

namespace freshet::stream {

/// Where a reading came from.
struct Place {
  std::size_t file = 0;       ///< Its position among the paths.
  std::int64_t line = 0;      ///< From 1.
  std::int64_t index = 0;     ///< Among the file's rows or values, from 0.
  std::string_view original;  ///< Its bytes. May be empty for an event that had to be sorted.
  double progress = 0;        ///< The share of all the work that is done.
};

using ReadingVisitor = std::function<void(const Reading&, const Place&)>;

enum class Order { input, time };

struct SurveyedFile;

/// Files of events ("-" is standard input), ready to be read any number of times. Rows without a time get
/// `now_ms`. Throws InputError: on construction, unless a file changes after that.
class EventFiles {
 public:
  EventFiles(const std::vector<std::string>& paths, const EventShape& shape, const InputSettings& settings,
             std::int64_t now_ms);
  ~EventFiles();

  [[nodiscard]] Findings findings(std::size_t file) const;
  /// Visits every row. In time order, equal times keep their input order.
  void read(Order order, const ReadingVisitor& visit) const;

 private:
  std::vector<SurveyedFile> files_;
  std::int64_t now_ms_;
};

inline void read_files(const std::vector<std::string>& paths, const EventShape& shape,
                       const InputSettings& settings, Order order, std::int64_t now_ms,
                       const ReadingVisitor& visit) {
  EventFiles(paths, shape, settings, now_ms).read(order, visit);
}

/// Visits each event of a posted body: one JSON object, an array of them, or JSON Lines.
/// Throws InputError for an array that is cut short, after visiting the events before the cut.
void read_body(std::string_view body, Decoder& decoder, std::int64_t now_ms, const ReadingVisitor& visit);

}  // namespace freshet::stream

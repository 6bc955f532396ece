#include "stream/file/event_files.hpp"

#include <queue>

#include "stream/file/json_splitter.hpp"
#include "stream/file/sorted_events.hpp"
#include "stream/file/survey.hpp"

namespace freshet::stream {

struct SurveyedFile {
  FilePlan plan;
  Survey survey;
};

namespace {

/// Well within the usual limit on descriptors. Further files that overlap in time are held in memory.
constexpr std::size_t kMostOpenFiles = 256;

/// One pass of a visitor over all the files.
class Traversal {
 public:
  Traversal(const std::vector<SurveyedFile>& files, std::int64_t now_ms, const ReadingVisitor& visit)
      : now_ms_(now_ms), visit_(visit) {
    std::int64_t rows = 0;
    for (const SurveyedFile& file : files) {
      rows += file.survey.rows;
      cursors_.push_back({file});
      cursors_.back().place.file = cursors_.size() - 1;
    }
    share_per_row_ = 1 / static_cast<double>(std::max<std::int64_t>(rows, 1));
  }

  void in_input_order() {
    for (Cursor& cursor : cursors_) {
      const std::unique_ptr<FileRows> rows = FileRows::open(cursor.file.plan, now_ms_);
      while (const Reading* reading = rows->next(cursor.place)) visit(*reading, cursor.place);
    }
  }

  /// A merge, in which a file is opened only when its earliest time comes up.
  void in_time_order() {
    using MergeKey = std::pair<std::int64_t, std::size_t>;
    std::priority_queue<MergeKey, std::vector<MergeKey>, std::greater<>> waiting;
    for (const Cursor& cursor : cursors_) waiting.emplace(cursor.file.survey.earliest_ms, cursor.place.file);
    while (!waiting.empty()) {
      Cursor& cursor = cursors_[waiting.top().second];
      waiting.pop();
      if (!cursor.readings) start(cursor);
      const auto merge_key = [&] { return MergeKey(cursor.event->ts_ms, cursor.place.file); };
      while (cursor.event != nullptr && (waiting.empty() || merge_key() < waiting.top())) {
        visit(*cursor.event, cursor.place);
        advance(cursor);
      }
      if (cursor.event != nullptr) {
        waiting.push(merge_key());
      } else {
        cursor.readings.reset();
        open_files_ -= cursor.streamed ? 1 : 0;
      }
    }
  }

 private:
  struct Cursor {
    const SurveyedFile& file;
    std::unique_ptr<ReadingStream> readings{};
    bool streamed = false;
    const Reading* event = nullptr;  ///< The next in time order.
    Place place{};
  };

  void visit(const Reading& reading, Place& place) {
    place.progress = std::min(1.0, static_cast<double>(++visited_) * share_per_row_);
    visit_(reading, place);
  }

  /// Moves to the file's next event. Rejected and skipped rows have no time, so they are visited at once.
  void advance(Cursor& cursor) {
    while ((cursor.event = cursor.readings->next(cursor.place)) != nullptr &&
           cursor.event->verdict != Reading::Verdict::event) {
      visit(*cursor.event, cursor.place);
    }
  }

  void start(Cursor& cursor) {
    cursor.readings = FileRows::open(cursor.file.plan, now_ms_);
    advance(cursor);
    cursor.streamed = cursor.file.survey.sorted && open_files_ < kMostOpenFiles;
    if (cursor.streamed) {
      ++open_files_;
      return;
    }
    auto events = std::make_unique<SortedEvents>(cursor.file.survey.rows);
    for (; cursor.event != nullptr; advance(cursor)) events->add(*cursor.event, cursor.place);
    events->sort();
    cursor.readings = std::move(events);
    advance(cursor);
  }

  std::vector<Cursor> cursors_;
  std::int64_t now_ms_;
  const ReadingVisitor& visit_;
  double share_per_row_;
  std::int64_t visited_ = 0;
  std::size_t open_files_ = 0;
};

}  // namespace

EventFiles::EventFiles(const std::vector<std::string>& paths, const EventShape& shape,
                       const InputSettings& settings, std::int64_t now_ms)
    : now_ms_(now_ms) {
  for (const std::string& path : paths) {
    FilePlan plan = plan_file(path, shape, settings);
    const Survey survey = survey_file(plan, now_ms);
    files_.push_back({std::move(plan), survey});
  }
}

EventFiles::~EventFiles() = default;

Findings EventFiles::findings(std::size_t file) const {
  constexpr int kRowsLookedAt = 20;
  const auto& [plan, survey] = files_[file];
  Findings findings{plan.table ? plan.table->in_words() : "JSON", plan.columns, plan.settings};
  if (survey.rows == 0 && plan.columns.empty()) findings.format = "empty";
  if (!survey.sorted) findings.format += ", not in time order";
  if (plan.table && plan.table->header_line == 0) findings.settings.columns = plan.columns;
  if (!plan.traits.default_key.empty()) {
    findings.settings.fields[kKeyField] = mapping_to({Source::From::constant, plan.traits.default_key});
  }
  const std::unique_ptr<FileRows> rows = FileRows::open(plan, now_ms_);
  const Fields* fields = nullptr;
  for (int seen = 0; seen < kRowsLookedAt && rows->scan(FileRows::Depth::all_fields, fields);) {
    if (fields == nullptr) continue;
    findings.note(*fields);
    ++seen;
  }
  return findings;
}

void EventFiles::read(Order order, const ReadingVisitor& visit) const {
  Traversal traversal(files_, now_ms_, visit);
  if (order == Order::time) {
    traversal.in_time_order();
  } else {
    traversal.in_input_order();
  }
}

void read_body(std::string_view body, Decoder& decoder, std::int64_t now_ms, const ReadingVisitor& visit) {
  TextWindow window(body, "the body");
  JsonSplitter splitter(window);
  for (Place place; splitter.next(); ++place.index) {
    place.line = splitter.line();
    place.original = splitter.value();
    place.progress = 1 - static_cast<double>(window.view().size()) / static_cast<double>(body.size());
    visit(decoder.decode({.value = place.original, .timestamp_ms = now_ms}), place);
  }
}

}  // namespace freshet::stream

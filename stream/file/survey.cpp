#include "stream/file/survey.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stream/file/file_rows.hpp"
#include "stream/input/numbers.hpp"
#include "stream/input/text.hpp"

namespace freshet::stream {
namespace {

/// The first value in the file that fits some convention, for messages.
struct Example {
  std::int64_t line = 0;
  std::string description;

  explicit operator bool() const { return line != 0; }

  void see(std::int64_t at_line, const Value& value) {
    if (line != 0) return;
    line = at_line;
    description = fmt::format("line {}: {} is {}", line, excerpt(value.name), shown(value));
  }
};

/// Which of two conventions a file follows: a value that fits only the first, only the second, or either.
struct Evidence {
  Example first;
  Example second;
  Example either;

  [[nodiscard]] bool settled() const { return static_cast<bool>(first) != static_cast<bool>(second); }

  [[noreturn]] void fail(const InputFile& file, std::string_view matter, std::string_view advice) const {
    if (first && second) {
      throw InputError(fmt::format("{}, {}, but on {}, so they disagree on {}; {}", file.name(),
                                   first.description, second.description, matter, advice));
    }
    throw InputError(
        fmt::format("{}, {}, and no row settles {}; {}", file.name(), either.description, matter, advice));
  }
};

class Surveyor {
 public:
  Surveyor(const FilePlan& plan, std::int64_t now_ms)
      : times_(plan.settings.time_format, plan.settings.time_zone) {
    // In JSON, the decimal mark is a point unless the settings say otherwise.
    const bool mark_unknown = plan.table && plan.settings.decimal_mark == 0;
    const std::unique_ptr<FileRows> rows = FileRows::open(plan, now_ms);
    for (const Fields* fields = nullptr; rows->scan(FileRows::Depth::time_and_mark, fields); ++survey.rows) {
      if (fields == nullptr) continue;
      see_time((*fields)[kTimeField], *rows, now_ms);
      if (!mark_unknown) continue;
      see_number((*fields)[kValueField], *rows);
      for (std::size_t field = kFirstExtraField; field < fields->size(); ++field) {
        if (plan.shape.extras[field - kFirstExtraField].type == ExtraType::number)
          see_number((*fields)[field], *rows);
      }
    }
  }

  Survey survey;
  Evidence day_or_month;
  Evidence point_or_comma;
  Example ambiguous_comma;

 private:
  void see_ms(std::int64_t ms) {
    survey.sorted &= ms >= last_ms_;
    survey.earliest_ms = std::min(survey.earliest_ms, ms);
    last_ms_ = ms;
  }

  void see_time(const Value& value, const FileRows& rows, std::int64_t now_ms) {
    if (const std::int64_t ms = times_.read_plain(value); ms >= 0) return see_ms(ms);
    const TimeReader::Result time = value.type == Value::Type::absent ? now_ms : times_.read(value);
    if (time) {
      see_ms(*time);
    } else if (time.error() == TimeProblem::needs_day_first) {
      day_or_month.first.see(rows.line(), value);
    } else if (time.error() == TimeProblem::needs_month_first) {
      day_or_month.second.see(rows.line(), value);
    } else if (time.error() == TimeProblem::needs_either_order) {
      day_or_month.either.see(rows.line(), value);
    }
  }

  [[gnu::always_inline]] void see_number(const Value& value, const FileRows& rows) {
    bool has_point = false;
    bool has_comma = false;
    for (const char c : value.text) {
      has_point |= c == '.';
      has_comma |= c == ',';
    }
    const bool nothing_new = has_comma ? !has_point && point_or_comma.second && !point_or_comma.first
                                       : !has_point || (point_or_comma.first && !point_or_comma.second);
    if (nothing_new) return;
    const MarkEvidence evidence = mark_evidence(value.text);
    if (evidence == MarkEvidence::point) point_or_comma.first.see(rows.line(), value);
    if (evidence == MarkEvidence::comma) point_or_comma.second.see(rows.line(), value);
    if (evidence == MarkEvidence::either) point_or_comma.either.see(rows.line(), value);
    if (evidence == MarkEvidence::either && has_comma) ambiguous_comma.see(rows.line(), value);
  }

  TimeReader times_;
  std::int64_t last_ms_ = std::numeric_limits<std::int64_t>::min();
};

void settle_decimal_mark(const Surveyor& surveyor, FilePlan& plan) {
  Evidence mark = surveyor.point_or_comma;
  if (mark.settled()) {
    plan.settings.decimal_mark = mark.first ? '.' : ',';
    return;
  }
  // Between commas, 1.234 is how every program writes a fraction.
  if (plan.table && plan.table->delimiter == ",") mark.either = surveyor.ambiguous_comma;
  if (mark.either || (mark.first && mark.second)) {
    mark.fail(plan.file, "the decimal mark", R"(set input.decimal_mark to "." or ",")");
  }
}

}  // namespace

Survey survey_file(FilePlan& plan, std::int64_t now_ms) {
  const Surveyor surveyor(plan, now_ms);
  settle_decimal_mark(surveyor, plan);
  const Evidence& order = surveyor.day_or_month;
  if (!order.first && !order.second && !order.either) return surveyor.survey;
  if (!order.settled()) {
    order.fail(plan.file, "the order of day and month", "set input.time_format to day_first or month_first");
  }
  plan.settings.time_format = order.first ? kDayFirst : kMonthFirst;
  return Surveyor(plan, now_ms).survey;
}

}  // namespace freshet::stream

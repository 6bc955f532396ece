#pragma once

#include "stream/file/input_file.hpp"
#include "stream/input/transcoder.hpp"

struct gzFile_s;

namespace freshet::stream {

/// The next stretch of a text, in UTF-8 as far as `encoding` is right. Only that much is ever in memory.
/// Throws InputError.
class TextWindow {
 public:
  /// Unpacks gzip, and refuses other binary formats by name.
  TextWindow(const InputFile& file, const std::string& encoding);
  /// A text that is in memory already.
  TextWindow(std::string_view text, std::string name);
  TextWindow(const TextWindow&) = delete;
  TextWindow& operator=(const TextWindow&) = delete;

  [[nodiscard]] std::string_view view() const { return view_; }
  /// Whether the view reaches the end of the text.
  [[nodiscard]] bool complete() const { return complete_; }
  void consume(std::size_t bytes) { view_.remove_prefix(bytes); }
  /// Lengthens a view that is not complete, and ends earlier ones. `line` is where it starts.
  void extend(std::int64_t line);

  [[noreturn]] void fail(std::int64_t line, std::string_view problem) const;

 private:
  void read(std::string& bytes, std::size_t wanted);
  void refuse_binary() const;

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::unique_ptr<Transcoder> transcoder_;
  std::string unconverted_;
  std::string buffer_;
  std::string_view view_;
  bool complete_ = false;
};

}  // namespace freshet::stream

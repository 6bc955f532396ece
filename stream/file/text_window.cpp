#include "stream/file/text_window.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "stream/file/input_error.hpp"
#include "stream/input/reading.hpp"
#include "stream/input/text.hpp"

namespace freshet::stream {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{1} << 17;
/// A row a little past kMaxEventBytes is rejected alone. One past this ends the reading.
constexpr std::size_t kLongestRowBytes = 8 * kMaxEventBytes;

struct Signature {
  std::string_view start;
  std::string_view advice;
};

constexpr std::string_view kWideText = "this is UTF-16 or UTF-32; set input.encoding, for example to UTF-16";
constexpr std::array<Signature, 9> kSignatures{{
    {"\xFF\xFE", kWideText},
    {"\xFE\xFF", kWideText},
    {"PK\x03\x04", "this is a zip archive or an Excel workbook; unpack it, or save it as CSV"},
    {"\xD0\xCF\x11\xE0", "this is an Excel workbook; save it as CSV"},
    {"PAR1\x15", "this is Parquet; export it as CSV or JSON Lines"},
    {"Obj\x01", "this is Avro; export it as CSV or JSON Lines"},
    {"\x28\xB5\x2F\xFD", "this is compressed by zstd; unpack it, or use gzip"},
    {"\xFD\x37zXZ", "this is compressed by xz; unpack it, or use gzip"},
    {"BZh91AY", "this is compressed by bzip2; unpack it, or use gzip"},
}};

}  // namespace

TextWindow::TextWindow(const InputFile& file, const std::string& encoding)
    : name_(file.name()), file_(nullptr, gzclose), transcoder_(Transcoder::from(encoding)) {
  const int descriptor = file.open();
  // zlib passes a file that is not gzip through as it is.
  file_.reset(gzdopen(descriptor, "rb"));
  if (!file_) {
    close(descriptor);
    throw std::bad_alloc();
  }
  extend(1);
  refuse_binary();
  take_prefix(view_, kByteOrderMark);
}

TextWindow::TextWindow(std::string_view text, std::string name)
    : name_(std::move(name)), file_(nullptr, gzclose), view_(text), complete_(true) {
  take_prefix(view_, kByteOrderMark);
}

void TextWindow::extend(std::int64_t line) {
  if (view_.size() > kLongestRowBytes) {
    fail(line, fmt::format("this row does not end; the limit is {} bytes", kMaxEventBytes));
  }
  buffer_.erase(0, buffer_.size() - view_.size());
  // Doubling keeps the time linear, although a row that is cut short is scanned again.
  read(transcoder_ ? unconverted_ : buffer_, std::max(kBlockBytes, view_.size()));
  if (transcoder_) {
    std::string_view rest = unconverted_;
    if (!transcoder_->convert(rest, buffer_) || (complete_ && !rest.empty())) {
      fail(line + std::ranges::count(buffer_, '\n'),
           "the text does not fit input.encoding at " + excerpt(rest));
    }
    unconverted_.erase(0, unconverted_.size() - rest.size());
  }
  view_ = buffer_;
}

void TextWindow::read(std::string& bytes, std::size_t wanted) {
  const std::size_t kept = bytes.size();
  bytes.resize(kept + wanted);
  const std::size_t size = gzfread(bytes.data() + kept, 1, wanted, file_.get());
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error != Z_OK) {
    const std::string cause =
        error == Z_ERRNO ? std::generic_category().message(errno) : "its gzip data is damaged or cut short";
    throw InputError(fmt::format("{}: cannot read it: {}", name_, cause));
  }
  bytes.resize(kept + size);
  complete_ = size < wanted;
}

void TextWindow::refuse_binary() const {
  for (const Signature& signature : kSignatures) {
    if (view_.starts_with(signature.start)) throw InputError(fmt::format("{}: {}", name_, signature.advice));
  }
}

void TextWindow::fail(std::int64_t line, std::string_view problem) const {
  throw InputError(fmt::format("{}, line {}: {}", name_, line, problem));
}

}  // namespace freshet::stream

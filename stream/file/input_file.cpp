#include "stream/file/input_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <vector>

#include "stream/file/input_error.hpp"

namespace freshet::stream {

InputFile::InputFile(std::string path) : name_(std::move(path)) {
  std::error_code ignored;
  if (name_ == "-") {
    name_ = "standard input";
    copy(stdin);
  } else if (!std::filesystem::is_regular_file(name_, ignored)) {
    const Handle stream(std::fopen(name_.c_str(), "rbe"), std::fclose);
    if (!stream) fail("open it");
    copy(stream.get());
  }
}

void InputFile::copy(std::FILE* stream) {
  constexpr std::string_view kCopying = "copy it to the temporary folder (TMPDIR)";
  std::error_code no_folder;
  std::string path = std::filesystem::temp_directory_path(no_folder) / "freshet-XXXXXX";
  if (no_folder) fail(kCopying);
  copy_.reset(fdopen(mkostemp(path.data(), O_CLOEXEC), "wb"));
  if (!copy_) fail(kCopying);
  unlink(path.c_str());
  std::vector<char> block(std::size_t{1} << 16);
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), stream)) {
    if (std::fwrite(block.data(), 1, size, copy_.get()) != size) fail(kCopying);
  }
  if (std::ferror(stream) != 0) fail("read it");
  if (std::fflush(copy_.get()) != 0) fail(kCopying);
}

int InputFile::open() const {
  if (copy_) lseek(fileno(copy_.get()), 0, SEEK_SET);
  const int descriptor =
      copy_ ? fcntl(fileno(copy_.get()), F_DUPFD_CLOEXEC, 0) : ::open(name_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail("open it");
  return descriptor;
}

void InputFile::fail(std::string_view action) const {
  throw InputError(fmt::format("{}: cannot {}: {}", name_, action, std::generic_category().message(errno)));
}

}  // namespace freshet::stream

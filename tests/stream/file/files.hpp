#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "stream/file/event_files.hpp"
#include "tests/stream/input/shapes.hpp"

namespace freshet::stream::testing {

class ScratchFile {
 public:
  explicit ScratchFile(std::string_view contents)
      : path_(std::filesystem::temp_directory_path() / "freshet-test-XXXXXX") {
    close(mkstemp(path_.data()));
    std::ofstream(path_, std::ios::binary) << contents;
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { unlink(path_.c_str()); }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// The summaries of all rows, with "; " between; or "error" and the message without the file's name.
inline std::string read_all(std::string_view contents, const EventShape& shape = kRating,
                            const InputSettings& settings = {}, Order order = Order::input) {
  const ScratchFile file(contents);
  std::vector<std::string> rows;
  try {
    read_files({file.path()}, shape, settings, order, kNowMs,
               [&](const Reading& reading, const Place&) { rows.push_back(summary(reading)); });
  } catch (const InputError& error) {
    return "error" + std::string(error.what()).substr(file.path().size());
  }
  return fmt::format("{}", fmt::join(rows, "; "));
}

}  // namespace freshet::stream::testing

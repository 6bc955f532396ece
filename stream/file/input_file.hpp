#pragma once

#include <cstdio>
#include <memory>
#include <string>

namespace freshet::stream {

/// A file that can be read more than once. Standard input ("-") and pipes are first copied to a temporary
/// file that has no name. Throws InputError.
class InputFile {
 public:
  explicit InputFile(std::string path);

  /// For messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// A new descriptor at the start, for the caller to close. Only one may be in use at a time.
  [[nodiscard]] int open() const;

 private:
  using Handle = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  void copy(std::FILE* stream);
  [[noreturn]] void fail(std::string_view action) const;

  std::string name_;
  Handle copy_{nullptr, std::fclose};
};

}  // namespace freshet::stream

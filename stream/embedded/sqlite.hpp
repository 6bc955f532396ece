#pragma once

#include <sqlite3.h>

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <variant>

namespace freshet::stream::sqlite {

struct Blob {
  std::string_view bytes;
};
using Value = std::variant<std::int64_t, std::string_view, Blob>;

class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
  [[nodiscard]] std::int64_t integer(int column) const { return sqlite3_column_int64(statement_, column); }
  [[nodiscard]] std::string_view bytes(int column) const {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  sqlite3_stmt* statement_;
};

/// One connection, for one thread at a time. Throws LogError.
class Database {
 public:
  explicit Database(const std::filesystem::path& path);

  /// Runs one statement, which is prepared once. `visit` gets each row, and returns whether it wants more.
  void run(const char* sql, std::initializer_list<Value> values = {},
           const std::function<bool(Row)>& visit = nullptr);
  /// The first value of the first row, or 0.
  std::int64_t integer(const char* sql, std::initializer_list<Value> values = {});
  void transaction(const std::function<void()>& work);

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> connection_{nullptr, sqlite3_close};
  std::map<const char*, std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>> statements_;
};

}  // namespace freshet::stream::sqlite

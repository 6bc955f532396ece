#include "stream/embedded/sqlite.hpp"

#include <fmt/format.h>

#include "stream/log.hpp"

namespace freshet::stream::sqlite {

Database::Database(const std::filesystem::path& path) : path_(path) {
  constexpr int kBusyTimeoutMs = 5000;
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(
      path.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened);
  if (status != SQLITE_OK) fail();
  sqlite3_busy_timeout(opened, kBusyTimeoutMs);
}

void Database::fail() const {
  throw LogError(fmt::format("the embedded log {}: {}", path_.string(), sqlite3_errmsg(connection_.get())));
}

void Database::run(const char* sql, std::initializer_list<Value> values,
                   const std::function<bool(Row)>& visit) {
  auto found = statements_.find(sql);
  if (found == statements_.end()) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(connection_.get(), sql, -1, &prepared, nullptr) != SQLITE_OK) fail();
    found = statements_.try_emplace(sql, prepared, sqlite3_finalize).first;
  }
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement(found->second.get(), sqlite3_reset);
  int position = 0;
  for (const Value& value : values) {
    ++position;
    if (const auto* number = std::get_if<std::int64_t>(&value)) {
      sqlite3_bind_int64(statement.get(), position, *number);
    } else if (const auto* text = std::get_if<std::string_view>(&value)) {
      sqlite3_bind_text64(statement.get(), position, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
    } else {
      const std::string_view bytes = std::get<Blob>(value).bytes;
      sqlite3_bind_blob64(statement.get(), position, bytes.data(), bytes.size(), SQLITE_STATIC);
    }
  }
  for (int status = 0; (status = sqlite3_step(statement.get())) != SQLITE_DONE;) {
    if (status != SQLITE_ROW) fail();
    if (visit && !visit(Row(statement.get()))) return;
  }
}

std::int64_t Database::integer(const char* sql, std::initializer_list<Value> values) {
  std::int64_t value = 0;
  run(sql, values, [&](Row row) {
    value = row.integer(0);
    return false;
  });
  return value;
}

void Database::transaction(const std::function<void()>& work) {
  run("BEGIN IMMEDIATE");
  try {
    work();
    run("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

}  // namespace freshet::stream::sqlite

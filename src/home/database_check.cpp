#include "home/database_check.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <memory>
#include <set>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace stage::home {
namespace {

using Rows = std::set<std::vector<std::string>>;

// Finds triggers, views and virtual tables, which could change a setting later, or hide one from the other queries.
constexpr const char* kTriggersAndViews =
    "SELECT sql FROM sqlite_master WHERE type NOT IN ('table', 'index') OR rootpage = 0";
constexpr int64_t kLongestCheckMs = 30'000;
constexpr int kStepsBetweenLooksAtClock = 10'000;
constexpr int kLongestValue = 64 << 20;

class Reader {
 public:
  explicit Reader(const std::string& path) {
    sqlite3* handle = nullptr;
    const int result = sqlite3_open_v2(path.c_str(), &handle, SQLITE_OPEN_READONLY, nullptr);
    handle_.reset(handle);
    if (result != SQLITE_OK) fail();
    sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
    sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, kLongestValue);
    const auto is_late = [](void* deadline) {
      return Time::now().unix_ms() > *static_cast<int64_t*>(deadline) ? 1 : 0;
    };
    sqlite3_progress_handler(handle, kStepsBetweenLooksAtClock, is_late, &deadline_ms_);
  }

  Rows rows(const std::string& query) const {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(handle_.get(), query.c_str(), -1, &prepared, nullptr) != SQLITE_OK) {
      if (std::string_view(sqlite3_errmsg(handle_.get())).starts_with("no such table")) return {};
      fail();
    }
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, sqlite3_finalize);
    Rows found;
    int result = SQLITE_OK;
    while ((result = sqlite3_step(prepared)) == SQLITE_ROW) {
      std::vector<std::string> row;
      for (int column = 0; column < sqlite3_column_count(prepared); ++column) {
        const auto* bytes = static_cast<const char*>(sqlite3_column_blob(prepared, column));
        row.emplace_back(bytes == nullptr ? "" : bytes, sqlite3_column_bytes(prepared, column));
      }
      found.insert(std::move(row));
    }
    if (result != SQLITE_DONE) fail();
    return found;
  }

 private:
  [[noreturn]] void fail() const {
    throw Error(fmt::format("it cannot be checked for settings: {}", printable(sqlite3_errmsg(handle_.get()))));
  }

  int64_t deadline_ms_ = Time::now().unix_ms() + kLongestCheckMs;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close_v2};
};

}  // namespace

void require_no_new_settings(const std::string& staged, const std::string& real,
                             const std::vector<std::string>& queries) {
  const Reader ours(staged);
  const auto require = [&](const std::string& query, std::string_view what) {
    const Rows found = ours.rows(query);
    if (found.empty() || (exists(real) && std::ranges::includes(Reader(real).rows(query), found))) return;
    throw Error(fmt::format("it holds {} that the real one does not", what));
  };
  require(kTriggersAndViews, "triggers or views");
  for (const std::string& query : queries) require(query, "settings or accounts");
}

}  // namespace stage::home

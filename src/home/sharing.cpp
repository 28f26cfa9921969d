#include "home/sharing.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/fields.h"
#include "base/files.h"
#include "base/path.h"
#include "layer/database_files.h"

namespace stage::home {
namespace {

constexpr uint64_t kFormat = 1;
constexpr std::string_view kSharedFile = "home.shared";
constexpr std::string_view kNotesFile = "home.notes";
constexpr std::string_view kLockSuffix = ".lock";

bool covers(std::string_view pattern, std::string_view path, bool is_directory) {
  const bool wants_directory = pattern.ends_with('/');
  if (wants_directory) pattern.remove_suffix(1);
  for (std::string_view above = path; !above.empty(); above = parent_of(above)) {
    if (fnmatch(std::string(pattern).c_str(), std::string(above).c_str(), FNM_PATHNAME) != 0) continue;
    return !wants_directory || is_directory || above != path;
  }
  return false;
}

// True if `locked` plus ".lock" is a lock for the login. Some agents lock by making a directory, as npm's
// proper-lockfile does: ~/.claude.lock and ~/.claude/.oauth_refresh.lock for ~/.claude/.credentials.json. Others create
// a file: oauth_creds.lock for oauth_creds.json.
bool locks_login(std::string_view locked, std::string_view login, bool is_directory) {
  if (locked == login || (locked == login.substr(0, login.rfind('.')) && parent_of(locked) == parent_of(login)))
    return true;
  return is_directory && (locked == parent_of(login) || parent_of(locked) == parent_of(login));
}

// A new database is an empty file, so only its name can show that it is one.
bool has_name_of_database(std::string_view path) {
  return path.ends_with(".db") || path.ends_with(".sqlite") || path.ends_with(".sqlite3");
}

template <typename Item>
void add_missing(std::vector<Item>& items, const std::vector<Item>& more) {
  for (const Item& item : more) {
    if (std::count(items.begin(), items.end(), item) == 0) items.push_back(item);
  }
}

}  // namespace

Sharing::Kind Sharing::kind_of(std::string_view path, bool is_directory) const {
  const auto is_kept = [&](std::string_view which, bool as_directory) {
    return std::ranges::any_of(kept, [&](const std::string& pattern) { return covers(pattern, which, as_directory); });
  };
  if (std::ranges::count(logins, path, &Login::path) > 0) return Kind::login;
  if (path.ends_with(kLockSuffix)) {
    const std::string_view locked = path.substr(0, path.size() - kLockSuffix.size());
    const auto is_locked = [&](const Login& login) { return locks_login(locked, login.path, is_directory); };
    if (std::ranges::any_of(logins, is_locked) || (is_directory && is_kept(locked, false))) return Kind::lock;
  }
  const std::string_view database = layer::database_of(path).value_or(path);
  if (!is_directory && has_name_of_database(database) && is_kept(database, false)) return Kind::database;
  return is_kept(path, is_directory) ? Kind::kept : Kind::none;
}

void Sharing::add(const Sharing& other) {
  std::erase_if(logins, [&](const Login& old) { return std::ranges::count(other.logins, old.path, &Login::path) > 0; });
  add_missing(logins, other.logins);
  add_missing(login_refuses, other.login_refuses);
  add_missing(kept, other.kept);
  add_missing(checks, other.checks);
}

void fields(auto& io, Is<Sharing::Login> auto& v) {
  io(v.path, v.target);
}

void fields(auto& io, Is<Sharing::Check> auto& v) {
  io(v.path, v.query);
}

void fields(auto& io, Is<Sharing> auto& v) {
  io(v.logins, v.login_refuses, v.kept, v.secrets, v.checks);
}

std::string encode(const Sharing& sharing) {
  std::string bytes;
  FieldWriter{bytes}(kFormat, sharing);
  return bytes;
}

Sharing decode_sharing(std::string_view bytes) {
  FieldReader read(bytes);
  uint64_t format = 0;
  read(format);
  if (format > kFormat) {
    throw Error("the list of what the stage shares with the home directory has a newer format",
                "use the newer release of stage that wrote it", ExitCode::error, ENOTSUP);
  }
  Sharing sharing;
  read(sharing);
  return sharing;
}

Sharing shared_so_far(const store::Stage& stage) {
  const auto bytes = read_file_if_present(stage.file(kSharedFile));
  return bytes ? decode_sharing(*bytes) : Sharing();
}

void remember_sharing(const store::Stage& stage, const Sharing& sharing) {
  Sharing all = shared_so_far(stage);
  const std::string before = encode(all);
  all.add(sharing);
  if (const std::string after = encode(all); after != before) replace_file(stage.file(kSharedFile), after);
}

void leave_note(const store::Stage& stage, const std::string& line) {
  const Fd file = open_at(AT_FDCWD, stage.file(kNotesFile), O_WRONLY | O_CREAT | O_APPEND);
  lock_file(file.get(), LockMode::exclusive);
  write_all(file.get(), line + "\n");
}

std::vector<std::string> take_notes(const store::Stage& stage) {
  std::vector<std::string> notes;
  const Fd file = try_open_at(AT_FDCWD, stage.file(kNotesFile), O_RDWR);
  if (!file) return notes;
  lock_file(file.get(), LockMode::exclusive);
  std::istringstream lines(read_to_end(file.get()));
  for (std::string line; std::getline(lines, line);) add_missing(notes, {line});
  check(ftruncate(file.get(), 0), "empty", stage.file(kNotesFile));
  return notes;
}

}  // namespace stage::home

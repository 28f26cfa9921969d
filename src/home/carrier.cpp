#include "home/carrier.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "home/database_check.h"
#include "home/logins.h"
#include "home/real_home.h"
#include "layer/compare.h"
#include "layer/database_files.h"

namespace stage::home {
namespace {

using Kind = Sharing::Kind;
using layer::Version;

constexpr uint64_t kLargestLogin = 1 << 20;
constexpr uint64_t kLargestCompared = 256 << 20;
// An agent outside that saves its login in place leaves the file empty for a moment. We assume that this is shorter.
constexpr int64_t kLongestSaveMs = 2000;

bool has_own_bytes(const layer::Passage::Staged& staged) {
  return staged.record && staged.record->is_file() && !staged.record->borrows();
}

}  // namespace

Carrier::Carrier(store::Stage stage, layer::Layer& layer) : stage_(std::move(stage)), passage_(layer) {}

bool Carrier::carry_logins(const Sharing& sharing, Moment moment) {
  const std::lock_guard lock(mutex_);
  bool is_staged = false;
  for (const Sharing::Login& login : sharing.logins) {
    try {
      is_staged |= !carry_login(sharing, login, moment);
    } catch (const Error& error) {
      is_staged = true;
      if (moment != Moment::last) continue;
      leave_note(stage_,
                 fmt::format("the new login in ~/{} stays in the stage: {}", printable(login.path), error.what()));
    }
  }
  return is_staged;
}

// Returns true if the view shows the real login afterwards.
bool Carrier::carry_login(const Sharing& sharing, const Sharing::Login& login, Moment moment) {
  const Staged staged = passage_.look(login.path);
  if (!staged.record && !staged.base) return true;
  if (staged.has_writer && moment == Moment::any) return false;
  if (!has_own_bytes(staged) || staged.content.size == 0) {
    // A deleted or empty login may be the first step of a save, so leave it for now. Drop it at the end of the run, or
    // once the real login has changed, which it must not hide.
    const bool is_outdated = !is_as_taken(login.path, staged, passage_.workspace().stat(login.path));
    return (moment == Moment::last || is_outdated) && passage_.give_up(login.path, staged);
  }
  if (staged.content.size > kLargestLogin) throw Error("it is too large");
  const std::string bytes = staged.content.read_all();
  for (const std::string& text : sharing.login_refuses) {
    if (bytes.find(text) != std::string::npos) throw Error(fmt::format("it holds '{}'", printable(text)));
  }
  return offer_login(login, staged, bytes) && passage_.give_up(login.path, staged);
}

// Writes the staged login to the real home, unless the real one should win. Returns true if the staged one can be
// dropped.
bool Carrier::offer_login(const Sharing::Login& login, const Staged& staged, const std::string& bytes) {
  const auto real = stat_real(login.target);
  if (real && !S_ISREG(real->attributes.mode)) throw Error("the real one is no regular file");
  const std::string real_bytes = read_file_if_present(login.target).value_or("");
  if (real_bytes == bytes) return true;
  if (is_logged_out(bytes, real_bytes)) {
    note(login.path, "was logged out inside the stage, and the real login was left as it is");
    return true;
  }
  // If the login is a symlink, its base describes the link and not the file behind it, so compare times instead.
  const bool is_link = login.target != join(passage_.workspace().root(), login.path);
  const bool has_changed = real && (is_link ? real->attributes.mtime > staged.record->attributes.mtime
                                            : !is_as_taken(login.path, staged, real));
  // A refresh token works only once. If the real login was replaced after the agent read it, the agent's new login is
  // based on a spent token, and the real one wins.
  const bool is_stale = real && staged.base && staged.base->has_unseen_edit && real->attributes.ctime > began_ &&
                        !written_.contains(login.path);
  if (has_changed && real_bytes.empty() && Time::now().unix_ms() - real->attributes.ctime.unix_ms() < kLongestSaveMs)
    throw Error("the real one is being saved");
  const bool has_rival = (has_changed || is_stale) && !real_bytes.empty() && !is_logged_out(real_bytes, bytes);
  if (has_rival && (is_stale || real->attributes.mtime >= staged.record->attributes.mtime)) {
    note(login.path, "was saved both inside the stage and outside; the one from outside counts, and the other is in " +
                         set_aside(login.path, staged.content));
    return true;
  }
  if (has_rival) {
    const auto file = std::make_shared<Fd>(open_at(AT_FDCWD, login.target, O_RDONLY | O_NOFOLLOW));
    note(login.path, "was saved both inside the stage and outside; the one from inside counts, and the other is in " +
                         set_aside(login.path, {file, 0, real->attributes.size}));
  }
  make_directories(std::string(parent_of(login.target)));
  NewFile file(open_at(AT_FDCWD, std::string(parent_of(login.target)), O_PATH | O_DIRECTORY),
               std::string(name_of(login.target)), staged.content, S_IRUSR | S_IWUSR);
  if (!file.replace(real)) throw Error("the real one is being saved");
  if (const auto now = stat_real(login.target)) written_[login.path] = *now;
  return true;
}

void Carrier::carry_kept(const Sharing& sharing, const std::string& path, Moment moment) {
  const std::lock_guard lock(mutex_);
  try {
    if (sharing.kind_of(path, false) == Kind::database) {
      if (moment == Moment::last) carry_database(sharing, path);
    } else {
      carry_file(sharing, path, moment);
    }
  } catch (const Error& error) {
    if (moment == Moment::last)
      note(path, fmt::format("stays in the stage, where it can be resumed: {}", error.what()));
  }
}

void Carrier::carry_file(const Sharing& sharing, const std::string& path, Moment moment) {
  const Staged staged = passage_.look(path);
  if (!staged.record || !staged.record->is_file() || (staged.has_writer && moment == Moment::any)) return;
  // Wait while the file has a second name. That may be a temporary one which is about to go, and carrying the file now
  // would break the link.
  if (staged.record->attributes.links > 1 && moment != Moment::last) return;
  // A file that still borrows its bytes may have come along with a moved directory, and be one that the agent may not
  // read. Carry it only after a rename from another kept path.
  if (staged.record->borrows() &&
      (moment != Moment::saved || sharing.kind_of(staged.record->origin->path, false) != Kind::kept)) {
    return;
  }
  const auto real = passage_.workspace().stat(path);
  if (real && !S_ISREG(real->attributes.mode)) throw Error("the real one is no regular file");
  const bool is_carried =
      !real || is_as_taken(path, staged, real) ? write_real(path, staged, real) : join_appends(path, staged, *real);
  if (!is_carried) throw Error("the real one has changed too");
  if (passage_.give_up(path, staged)) written_.erase(path);
}

// Merges a file that both sides have appended to. Returns true if the real file now holds all that the staged one does.
bool Carrier::join_appends(const std::string& path, const Staged& staged, const Version& real) {
  const auto content = layer::content_at(passage_.workspace(), path);
  if (!content || std::max(content->size, staged.content.size) > kLargestCompared) return false;
  const std::string theirs = content->read_all();
  const std::string ours = staged.content.read_all();
  if (theirs.starts_with(ours)) return true;
  if (ours.starts_with(theirs)) return write_real(path, staged, real);
  if (!path.ends_with(".jsonl") || !ours.ends_with('\n') || !theirs.ends_with('\n')) return false;
  const auto first = std::mismatch(ours.begin(), ours.end(), theirs.begin(), theirs.end()).first;
  const size_t shared = ours.rfind('\n', std::max<size_t>(first - ours.begin(), 1) - 1) + 1;
  const std::string_view lines = std::string_view(ours).substr(shared);
  if (theirs.find(lines, shared) != std::string::npos) return true;
  const Fd directory = open_directory(passage_.workspace().root(), parent_of(path), false);
  const Fd file = open_at(directory.get(), std::string(name_of(path)), O_WRONLY | O_APPEND | O_NOFOLLOW);
  write_all(file.get(), lines);
  check(fdatasync(file.get()), "save", path);
  return true;
}

void Carrier::check_database(const Sharing& sharing, const std::vector<std::pair<std::string, Staged>>& files) const {
  const std::string& path = files.front().first;
  std::vector<std::string> queries;
  for (const Sharing::Check& check : sharing.checks) {
    if (check.path == path) queries.push_back(check.query);
  }
  if (queries.empty()) return;
  // A fixed name is safe: we hold the mutex, and only one process at a time has the stage's layers open.
  const std::string scratch = stage_.file("home.check");
  remove_tree(scratch);
  make_directories(scratch);
  try {
    for (const auto& [name, staged] : files) {
      if (!has_own_bytes(staged) || staged.content.size == 0 || name.ends_with(layer::kSharedMemorySuffix)) continue;
      // Refuse a rollback journal: SQLite would use it to restore rows that we have not checked.
      if (name == path + "-journal") throw Error("it was left in the middle of a change");
      NewFile copy(open_at(AT_FDCWD, scratch, O_PATH | O_DIRECTORY), std::string(name_of(name)), staged.content, 0600);
      if (!copy.replace(std::nullopt)) throw_system_error("write", scratch, EEXIST);
    }
    require_no_new_settings(join(scratch, name_of(path)), join(passage_.workspace().root(), path), queries);
  } catch (const Error&) {
    remove_tree(scratch);
    throw;
  }
  remove_tree(scratch);
}

void Carrier::carry_database(const Sharing& sharing, const std::string& member) {
  const std::string path(layer::database_of(member).value_or(member));
  std::vector<std::pair<std::string, Staged>> files{{path, passage_.look(path)}};
  for (const std::string& name : layer::sidecars_of(path)) files.emplace_back(name, passage_.look(name));
  if (!has_own_bytes(files[0].second) ||
      std::ranges::any_of(files, [](const auto& file) { return file.second.has_writer; })) {
    return;
  }
  check_database(sharing, files);
  const layer::Workspace& workspace = passage_.workspace();
  if (layer::is_database_in_use(workspace, path)) throw Error("a program outside has the real one open");
  const auto main = workspace.stat(path);
  for (const auto& [name, staged] : files) {
    const auto real = workspace.stat(name);
    const bool matters = real && !name.ends_with(layer::kSharedMemorySuffix) && real->attributes.size > 0;
    if (matters && !is_as_taken(name, staged, real)) throw Error("the real one has changed too");
  }
  // Remove the real -wal and -journal first, or SQLite would replay them into the new database.
  const Fd directory = open_directory(workspace.root(), parent_of(path), true);
  for (const std::string& name : layer::sidecars_of(std::string(name_of(path)))) {
    if (unlinkat(directory.get(), name.c_str(), 0) != 0 && errno != ENOENT) throw_system_error("remove", name);
  }
  for (const auto& [name, staged] : files) {
    const bool goes = has_own_bytes(staged) && !name.ends_with(layer::kSharedMemorySuffix);
    if (goes && !write_real(name, staged, name == path ? main : std::nullopt))
      throw Error("the real one has changed too");
  }
  for (const auto& [name, staged] : files) {
    if (passage_.give_up(name, staged)) written_.erase(name);
  }
}

bool Carrier::is_as_taken(const std::string& path, const Staged& staged, const std::optional<Version>& real) const {
  if (!real) return !staged.base;
  const auto written = written_.find(path);
  if (written != written_.end() && written->second.identity == real->identity &&
      layer::looks_unedited(written->second.attributes, real->attributes)) {
    return true;
  }
  return staged.base && layer::holds_base(passage_.workspace(), path, *real, *staged.base);
}

bool Carrier::write_real(const std::string& path, const Staged& staged, const std::optional<Version>& real) {
  NewFile file(open_directory(passage_.workspace().root(), parent_of(path), true), std::string(name_of(path)),
               staged.content, staged.record->attributes.mode);
  if (!file.replace(real)) return false;
  const auto now = passage_.workspace().stat(path);
  if (!now) return true;
  written_[path] = *now;
  if (!real || made_.contains({real->identity.inode, real->identity.birth}))
    made_.emplace(now->identity.inode, now->identity.birth);
  return true;
}

std::optional<Version> Carrier::stat_real(const std::string& target) const {
  const Fd directory = try_open_at(AT_FDCWD, std::string(parent_of(target)), O_PATH | O_DIRECTORY);
  return directory ? passage_.workspace().stat(directory.get(), name_of(target)) : std::nullopt;
}

std::vector<std::string> Carrier::staged_files(const Sharing& sharing) {
  std::set<std::string> paths;
  for (const std::string& pattern : sharing.kept) {
    // Search from the directory above the pattern, since a database's -wal file lies beside it.
    const std::string_view top = parent_of(std::string_view(pattern).substr(0, pattern.find_first_of("*?[")));
    for (std::string& path : passage_.staged_files(std::string(top))) {
      const Kind kind = sharing.kind_of(path, false);
      if (kind == Kind::kept || kind == Kind::database) paths.insert(std::move(path));
    }
  }
  return {paths.begin(), paths.end()};
}

void Carrier::carry_all(const Sharing& sharing) {
  carry_logins(sharing, Moment::last);
  for (const std::string& path : staged_files(sharing)) {
    if (sharing.kind_of(path, false) == Kind::kept || !layer::database_of(path))
      carry_kept(sharing, path, Moment::last);
  }
}

void Carrier::set_aside_all(const Sharing& sharing) {
  std::vector<std::string> paths = staged_files(sharing);
  for (const Sharing::Login& login : sharing.logins) paths.push_back(login.path);
  const std::lock_guard lock(mutex_);
  for (const std::string& path : paths) {
    const Staged staged = passage_.look(path);
    if (!has_own_bytes(staged)) continue;
    note(path, "could not be written to the real home, and is kept as " + set_aside(path, staged.content));
    passage_.give_up(path, staged);
  }
}

// Saves a copy under from-home/ in the state directory, and returns its path for a message.
std::string Carrier::set_aside(const std::string& path, const layer::Content& content) {
  if (aside_.empty() || exists(join(aside_, path)))
    aside_ = fmt::format("{}/from-home/{}-{:06x}", stage_.home(), stage_.name(), random64() & 0xffffff);
  make_directories(aside_);
  NewFile file(open_directory(aside_, parent_of(path), true), std::string(name_of(path)), content, 0);
  if (!file.replace(std::nullopt)) throw_system_error("write", join(aside_, path), EEXIST);
  return printable(join(aside_, path));
}

void Carrier::note(const std::string& path, const std::string& what) const {
  leave_note(stage_, fmt::format("~/{} {}", printable(path), what));
}

void Carrier::note_made(const layer::Identity& identity) {
  const std::lock_guard lock(mutex_);
  made_.emplace(identity.inode, identity.birth);
}

bool Carrier::has_made(const layer::Identity& identity) {
  const std::lock_guard lock(mutex_);
  return made_.contains({identity.inode, identity.birth});
}

}  // namespace stage::home

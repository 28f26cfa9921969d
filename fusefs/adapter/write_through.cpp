#include "fusefs/adapter/write_through.h"

#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "base/error.h"
#include "base/log.h"
#include "home/real_home.h"

namespace stage::fusefs {
namespace {

// Passes the failure of a system call in the real home on to the program that made the request.
void pass_on(long result) {
  if (result < 0) throw Errno(errno);
}

// The mode to use in the real home: a file is never executable there, and its owner can always read and write it.
mode_t real_mode(mode_t mode, bool is_directory) {
  return is_directory ? (mode & ACCESSPERMS) | S_IRWXU : (mode & DEFFILEMODE) | S_IRUSR | S_IWUSR;
}

timespec to_set(const std::optional<Time>& time) {
  return time ? time->to_timespec() : timespec{0, UTIME_OMIT};
}

}  // namespace

// Where `name` in the directory `node` lies, if the requesting run may write it in the real home. With an empty name it
// is about the node itself.
std::optional<WriteThrough::Place> WriteThrough::place_of(const Node& node, std::string_view name,
                                                          bool is_directory) const {
  const auto passes = [](Kind kind) { return kind == Kind::kept || kind == Kind::lock; };
  const Grants::Grant all = grants_.all();
  if (!all) return std::nullopt;
  std::string path = name.empty() ? passage_.path_of(node) : join(passage_.path_of(node), name);
  Grants::Grant grant = passes(all->kind_of(path, is_directory)) ? grants_.of(layer::requesting_thread()) : nullptr;
  const Kind kind = grant ? grant->kind_of(path, is_directory) : Kind::none;
  return passes(kind) ? std::optional(Place{std::move(path), kind, std::move(grant)}) : std::nullopt;
}

// Opens the real directory behind a directory of the view, creating it if `makes`. Empty if the two do not correspond,
// as after the stage has moved it.
Fd WriteThrough::real_directory(Node& directory, bool makes) {
  if (!passage_.is_in_place(directory)) return {};
  const std::string path = passage_.path_of(directory);
  try {
    Fd real = home::open_directory(passage_.workspace().root(), path, makes);
    return passage_.merge_directory(path) ? std::move(real) : Fd();
  } catch (const Error& error) {
    if (error.cause() == ENOSPC || error.cause() == EDQUOT) throw;
    return {};
  }
}

std::optional<layer::Found> WriteThrough::make(Node& directory, Name name, const layer::NewNode& what) {
  const bool is_directory = S_ISDIR(what.mode);
  const auto place = is_directory || S_ISREG(what.mode) ? place_of(directory, name, is_directory) : std::nullopt;
  const Fd real =
      place && !what.nameless && passage_.is_unstaged(directory, name) ? real_directory(directory, true) : Fd();
  if (!real) return std::nullopt;
  const std::string entry(name);
  const mode_t mode = real_mode(what.mode & ~what.umask, is_directory);
  const int result =
      is_directory ? mkdirat(real.get(), entry.c_str(), mode) : mknodat(real.get(), entry.c_str(), S_IFREG | mode, 0);
  const int reason = errno;
  passage_.catch_up(directory, name);
  if (result != 0) throw Errno(reason);
  pass_on(fchmodat(real.get(), entry.c_str(), mode, 0));  // The server has a umask of its own.
  const auto version = passage_.workspace().stat(real.get(), name);
  if (version) carrier_.note_made(version->identity);
  if (version && place->kind == Kind::lock) {
    // The lock's last holder may have just refreshed a login, and inotify may not have told us yet. The new holder must
    // see it.
    for (const auto& login : place->grant->logins) passage_.catch_up(login.path);
    const std::lock_guard lock(mutex_);
    locks_.insert_or_assign(place->path, Lock{*version, place->grant.get()});
  }
  const layer::Found found = layer_.lookup(directory, name);
  if (found.node == nullptr) throw Errno(ENOENT);
  return found;
}

bool WriteThrough::remove(Node& directory, Name name, bool is_directory) {
  const auto place = place_of(directory, name, is_directory);
  const Fd real = place && passage_.is_unstaged(directory, name) ? real_directory(directory, false) : Fd();
  const auto version = real ? passage_.workspace().stat(real.get(), name) : std::nullopt;
  if (!version || (place->kind != Kind::lock && !carrier_.has_made(version->identity))) return false;
  // Whoever takes the lock next must find the login that was saved under it, so carry that first.
  if (place->kind == Kind::lock) carrier_.carry_logins(*place->grant, home::Carrier::Moment::saved);
  if (unlinkat(real.get(), std::string(name).c_str(), is_directory ? AT_REMOVEDIR : 0) != 0) {
    if (errno == ENOTEMPTY) return false;  // The stage may have deleted all that is in it.
    throw Errno(errno);
  }
  passage_.catch_up(directory, name);
  const std::lock_guard lock(mutex_);
  locks_.erase(place->path);
  return true;
}

std::optional<layer::Found> WriteThrough::link(Node& node, Node& directory, Name name) {
  const auto source = place_of(node, "", false);
  const auto target = source ? place_of(directory, name, false) : std::nullopt;
  const auto version = target && target->kind == source->kind ? passage_.real_version(node) : std::nullopt;
  if (!version || !carrier_.has_made(version->identity) || !passage_.is_unstaged(directory, name)) return std::nullopt;
  const Fd there = real_directory(directory, true);
  if (!there) return std::nullopt;
  const Fd here = home::open_directory(passage_.workspace().root(), parent_of(source->path), false);
  pass_on(linkat(here.get(), std::string(name_of(source->path)).c_str(), there.get(), std::string(name).c_str(), 0));
  passage_.catch_up(node);
  passage_.catch_up(directory, name);
  const layer::Found found = layer_.lookup(directory, name);
  if (found.node == nullptr) throw Errno(ENOENT);
  return found;
}

bool WriteThrough::rename(const layer::RenameEnd& from, const layer::RenameEnd& to, layer::RenameMode mode) {
  // If the layer must remember the old path for a rule's sake, the rename has to stay in the stage: a real one would
  // escape the rule.
  if (mode == layer::RenameMode::exchange || !from.former_paths.empty()) return false;
  const auto source = place_of(from.directory, from.name, false);
  const auto target = source ? place_of(to.directory, to.name, false) : std::nullopt;
  if (!target || target->kind != source->kind || !passage_.is_unstaged(from.directory, from.name) ||
      !passage_.is_unstaged(to.directory, to.name)) {
    return false;
  }
  const Fd here = real_directory(from.directory, false);
  const auto version = here ? passage_.workspace().stat(here.get(), from.name) : std::nullopt;
  const bool may_move = version && (S_ISREG(version->attributes.mode) || carrier_.has_made(version->identity));
  const Fd there = may_move ? real_directory(to.directory, true) : Fd();
  if (!there) return false;
  pass_on(renameat2(here.get(), std::string(from.name).c_str(), there.get(), std::string(to.name).c_str(),
                    mode == layer::RenameMode::no_replace ? RENAME_NOREPLACE : 0));
  passage_.catch_up(from.directory, from.name);
  passage_.catch_up(to.directory, to.name);
  // The kernel gives the new name to the node that it has, so that node must learn of it.
  if (const layer::Found found = layer_.lookup(to.directory, to.name); found.node != nullptr)
    layer_.forget(*found.node, 1);
  return true;
}

bool WriteThrough::change_attributes(Node& node, const layer::AttributeChange& change, uint64_t handle) {
  const bool is_directory = node.directory != nullptr;
  std::shared_ptr<const Fd> file = is_own(handle) ? file_of(handle) : nullptr;
  if (!file) {
    const auto place = place_of(node, "", is_directory);
    const auto version = place ? passage_.real_version(node) : std::nullopt;
    if (!version || (!is_directory && (!S_ISREG(version->attributes.mode) || version->attributes.links > 1)))
      return false;
    const Fd directory = home::open_directory(passage_.workspace().root(), parent_of(place->path), false);
    file = std::make_shared<const Fd>(open_at(directory.get(), std::string(name_of(place->path)),
                                              (change.size ? O_WRONLY : O_RDONLY) | O_NOFOLLOW | O_NONBLOCK));
  }
  const struct stat status = stat_of(file->get());
  if (change.uid.value_or(status.st_uid) != status.st_uid || change.gid.value_or(status.st_gid) != status.st_gid)
    throw Errno(EPERM);
  if (change.size) pass_on(ftruncate(file->get(), static_cast<off_t>(*change.size)));
  if (change.mode) pass_on(fchmod(file->get(), real_mode(*change.mode, is_directory)));
  const std::array times{to_set(change.atime), to_set(change.mtime)};
  if (change.atime || change.mtime) pass_on(futimens(file->get(), times.data()));
  passage_.catch_up(node);
  return true;
}

std::optional<uint64_t> WriteThrough::open(Node& node, int flags) {
  if ((flags & O_ACCMODE) == O_RDONLY && (flags & O_TRUNC) == 0) return std::nullopt;
  const auto place = place_of(node, "", false);
  const auto version = place ? passage_.real_version(node) : std::nullopt;
  if (!version) return std::nullopt;
  const Fd directory = home::open_directory(passage_.workspace().root(), parent_of(place->path), false);
  Fd file = try_open_at(directory.get(), std::string(name_of(place->path)), O_WRONLY | O_NOFOLLOW | O_NONBLOCK);
  const int reason = errno;
  passage_.catch_up(node);
  if (!file) throw Errno(reason == ENOENT ? ESTALE : reason);
  const layer::Version opened = passage_.workspace().stat(file.get());
  if (opened.identity != version->identity) throw Errno(ESTALE);
  // A hard link may have another name outside the kept paths, which a real write would change too.
  if (opened.attributes.links > 1 && !carrier_.has_made(opened.identity)) return std::nullopt;
  if ((flags & O_TRUNC) != 0) pass_on(ftruncate(file.get(), 0));
  layer_.open(node, {.reads = true});  // Reads go through the layer, also once the name is gone.
  const std::lock_guard lock(mutex_);
  files_.emplace(++last_handle_, std::make_shared<const Fd>(std::move(file)));
  return last_handle_;
}

std::shared_ptr<const Fd> WriteThrough::file_of(uint64_t handle) {
  const std::lock_guard lock(mutex_);
  const auto found = files_.find(handle);
  if (found == files_.end()) throw Errno(EBADF);
  return found->second;
}

void WriteThrough::write(Node& node, uint64_t handle, std::string_view bytes, const layer::WriteRequest& request) {
  const auto file = file_of(handle);
  for (size_t done = 0; done < bytes.size();) {
    const iovec rest{const_cast<char*>(bytes.data() + done), bytes.size() - done};
    const ssize_t count = retry_interrupted([&] {
      return pwritev2(file->get(), &rest, 1, static_cast<off_t>(request.offset + done),
                      request.appends ? RWF_APPEND : 0);
    });
    pass_on(count);
    done += count;
  }
  passage_.catch_up(node);
}

void WriteThrough::sync(uint64_t handle) {
  pass_on(fdatasync(file_of(handle)->get()));
}

void WriteThrough::close(Node& node, uint64_t handle) {
  layer_.close_file(node, {});
  const std::lock_guard lock(mutex_);
  files_.erase(handle);
}

void WriteThrough::release_locks(const home::Sharing& grant) {
  std::vector<std::pair<std::string, Lock>> left;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& entry : locks_) {
      if (entry.second.holder == &grant) left.emplace_back(entry);
    }
    for (const auto& entry : left) locks_.erase(entry.first);
  }
  for (const auto& [path, held] : left) {
    // Another process may have judged the lock stale and replaced it with its own, which must stay.
    const auto now = passage_.workspace().stat(path);
    if (!now || now->identity != held.version.identity) continue;
    const Fd directory = home::open_directory(passage_.workspace().root(), parent_of(path), false);
    if (unlinkat(directory.get(), std::string(name_of(path)).c_str(),
                 S_ISDIR(now->attributes.mode) ? AT_REMOVEDIR : 0) != 0)
      log::warn("cannot remove the lock " + path + ": " + errno_text(errno));
  }
}

}  // namespace stage::fusefs

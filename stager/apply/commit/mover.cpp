#include "stager/apply/commit/mover.h"

#include <unistd.h>

#include <cstdio>
#include <set>

#include "base/fault.h"
#include "data/whole_content.h"
#include "stager/git/directories.h"
#include "stager/git/index.h"

namespace stage::stager {
namespace {

std::string name_at(const PlannedMove& move) {
  return std::string(stage::name_of(move.place.path));
}

// Renames without replacing anything. Where RENAME_NOREPLACE is not supported, as on NFS, it checks first instead.
int rename_to_free_name(int from, const std::string& old_name, int to, const std::string& new_name) {
  const int result = renameat2(from, old_name.c_str(), to, new_name.c_str(), RENAME_NOREPLACE);
  if (result == 0 || errno != EINVAL) return result;
  if (faccessat(to, new_name.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0) errno = EEXIST;
  return errno == ENOENT ? renameat(from, old_name.c_str(), to, new_name.c_str()) : -1;
}

bool means_concurrent_change(int reason) {
  return reason == ENOENT || reason == EEXIST || reason == ENOTEMPTY || reason == ENOTDIR;
}

void check_move(int result, std::string_view action, const PlannedMove& move) {
  if (result == 0) return;
  const int reason = errno;
  if (means_concurrent_change(reason)) throw ConcurrentChange(shown_path(move.place));
  throw_system_error(action, shown_path(move.place), reason);
}

// Checks a call that takes a move back. If it failed because the user has changed the path since, that is no error.
void check_take_back(int result, const PlannedMove& move) {
  const int reason = errno;
  if (result != 0 && !means_concurrent_change(reason)) throw_system_error("put back", shown_path(move.place), reason);
}

bool is_same_file(const Image& image, const layer::Version& now) {
  return image.version.identity.inode == now.identity.inode && looks_unedited(image.attributes(), now.attributes);
}

// True if the file was changed just before the plan was made. A second write within the same tick of the file system's
// clock would not change its times, so its bytes have to be compared.
bool is_too_fresh_to_trust(const Image& image, Time planned) {
  const Time changed = image.attributes().ctime;
  return planned.unix_ms() - changed.unix_ms() <= (changed.nanoseconds() == 0 ? 2000 : 20);
}

bool is_locked(const Image& directory) {
  static const uid_t user = geteuid();
  return user != 0 && directory.attributes().uid == user && (directory.attributes().mode & S_IRWXU) != S_IRWXU;
}

// A reflog names objects, so it is put in place after them.
bool brings_reflog(const PlannedMove& move) {
  return move.brings_file() && outer_git_directory(move.place.volume, move.place.path) &&
         ("/" + move.place.path).find("/logs/") != std::string::npos;
}

bool same_but_for_times(const Image& one, const Image& other) {
  const auto key = [](const layer::Attributes& a) { return std::tie(a.mode, a.uid, a.gid); };
  return key(one.attributes()) == key(other.attributes()) && one.xattrs == other.xattrs;
}

}  // namespace

// Orders the actions. Removals come last unless they are in the way, so that a reader, or git, finds each renamed file
// under one name or the other.
Mover::Mover(const Plan& plan, const Roots& roots, const Scratch& scratch)
    : plan_(plan), roots_(roots), scratch_(scratch) {
  std::set<Place> in_the_way;
  std::vector<Action> early;
  std::vector<Action> logs;
  std::vector<Action> locked;
  std::vector<Action> late;
  for (size_t index = 0; index < plan.moves.size(); ++index) {
    const PlannedMove& move = plan.moves[index];
    if (move.in_place) continue;
    if (move.before && !(move.takes_file() && move.brings_file())) {
      const bool is_early =
          move.after || in_the_way.contains({move.place.volume, std::string(parent_of(move.place.path))});
      if (is_early) in_the_way.insert(move.place);
      (is_early ? early : late).push_back({index, false});
    }
    if (move.after) (move.git_locked ? locked : brings_reflog(move) ? logs : actions_).push_back({index, true});
    if (move.brings_file()) touched_.insert(move.after->version.identity.inode);
  }
  actions_.insert(actions_.begin(), early.rbegin(), early.rend());
  actions_.insert(actions_.end(), logs.begin(), logs.end());
  actions_.insert(actions_.end(), locked.begin(), locked.end());
  actions_.insert(actions_.end(), late.rbegin(), late.rend());
}

void Mover::advance() {
  begun_ = 0;
  roots_.forget_directories();
  for (const PlannedMove& move : plan_.moves) {
    if (!move.in_place || move.before->is_directory()) continue;
    const layer::SharedFd parent = roots_.parent(move.place);
    expect_before(move, parent ? parent->get() : -1);
  }
  unlock_directories();
  for (const Action& action : actions_) {
    action.places ? place(action.index) : clear(action.index);
    ++*begun_;
    fault_point("file-moved");
  }
  set_attributes(true);
  fault_point("all-moved");
  // The displaced files are checked last, to catch a program that had one open and wrote to it after the move.
  for (size_t index = 0; index < plan_.moves.size(); ++index) {
    if (plan_.moves[index].takes_file()) verify_displaced(index);
  }
}

void Mover::unlock_directories() const {
  for (const PlannedMove& move : plan_.moves) {
    const auto locks = [](const std::optional<Image>& image) {
      return image && image->is_directory() && is_locked(*image);
    };
    if (!locks(move.before) && !locks(move.after)) continue;
    const layer::SharedFd directory = roots_[move.place.volume].directory(move.place.path);
    if (!directory) continue;
    const uint32_t mode = (stat_of(directory->get()).st_mode & ALLPERMS) | S_IRWXU;
    check(chmod(proc_path(directory->get()).c_str(), mode), "unlock", shown_path(move.place));
  }
}

void Mover::set_attributes(bool forward) const {
  for (size_t at = plan_.moves.size(); at-- > 0;) {
    const PlannedMove& move = plan_.moves[at];
    const std::optional<Image>& wanted = forward ? move.after : move.before;
    if (!wanted || !(move.in_place || wanted->is_directory())) continue;
    const layer::SharedFd parent = roots_.parent(move.place);
    const Fd entry = parent ? open_entry(parent->get(), name_at(move)) : Fd();
    if (!entry || (stat_of(entry.get()).st_mode & S_IFMT) != (wanted->attributes().mode & S_IFMT)) {
      if (forward) throw ConcurrentChange(shown_path(move.place));
      continue;
    }
    const std::string shown = shown_path(move.place);
    if (!move.in_place) {
      give_attributes(entry.get(), *wanted, {}, false, shown);
    } else if (!same_but_for_times(*move.before, *move.after) || (wanted->is_directory() && is_locked(*wanted))) {
      const Image& other = forward ? *move.before : *move.after;
      give_attributes(entry.get(), *wanted, other.xattrs, false, shown);
    }
    if (!move.keeps_time || (!forward && wanted->is_directory())) give_times(entry.get(), wanted->attributes(), shown);
  }
}

void Mover::expect_before(const PlannedMove& move, int parent) {
  const layer::Workspace& root = roots_[move.place.volume];
  const auto now = parent < 0 ? std::nullopt : root.stat(parent, stage::name_of(move.place.path));
  const bool as_planned =
      now && (move.git_index || move.before->version.untouched_in(*now) ||
              (touched_.contains(now->identity.inode) && looks_unedited(move.before->attributes(), now->attributes)));
  if (!as_planned) throw ConcurrentChange(shown_path(move.place));
  if (now->attributes.links > 1) touched_.insert(now->identity.inode);
}

void Mover::clear(size_t index) {
  const PlannedMove& move = plan_.moves[index];
  const layer::SharedFd parent = roots_.parent(move.place);
  if (!parent) throw ConcurrentChange(shown_path(move.place));
  if (move.removes_directory()) {
    check_move(unlinkat(parent->get(), name_at(move).c_str(), AT_REMOVEDIR), "remove", move);
    return;
  }
  expect_before(move, parent->get());
  const int scratch = scratch_.directory(move.scratch);
  check_move(renameat(parent->get(), name_at(move).c_str(), scratch, Slots(index).taken().c_str()), "remove", move);
}

void Mover::place(size_t index) {
  const PlannedMove& move = plan_.moves[index];
  const layer::SharedFd parent = roots_.parent(move.place);
  if (!parent) throw ConcurrentChange(shown_path(move.place));
  const std::string name = name_at(move);
  if (move.makes_directory()) {
    check_move(mkdirat(parent->get(), name.c_str(), (move.after->attributes().mode & ACCESSPERMS) | S_IRWXU), "create",
               move);
    return;
  }
  const int scratch = scratch_.directory(move.scratch);
  const Slots slots(index);
  if (move.takes_file()) {
    expect_before(move, parent->get());
    const int result = renameat2(scratch, slots.incoming.c_str(), parent->get(), name.c_str(), RENAME_EXCHANGE);
    if (result == 0 || errno != EINVAL) return check_move(result, "replace", move);
    clear(index);
  }
  check_move(rename_to_free_name(scratch, slots.incoming, parent->get(), name), "create", move);
}

void Mover::verify_displaced(size_t index) const {
  const PlannedMove& move = plan_.moves[index];
  const Slots slots(index);
  std::string slot = slots.incoming;
  auto now = move.brings_file() ? stat_slot(move, slot) : std::nullopt;
  if (!now) now = stat_slot(move, slot = slots.taken());
  bool as_planned = now && (move.git_index || looks_unedited(move.before->attributes(), now->attributes));
  if (as_planned && move.before->digest && (move.git_index || is_too_fresh_to_trust(*move.before, plan_.time))) {
    const layer::Content content =
        layer::whole_content(open_at(scratch_.directory(move.scratch), slot, O_RDONLY | O_NOFOLLOW));
    as_planned = move.before->digest == (move.git_index ? digest_of_index(content.read_all()) : content.fingerprint());
  }
  if (!as_planned) throw ConcurrentChange(shown_path(move.place));
}

std::optional<layer::Version> Mover::stat_slot(const PlannedMove& move, const std::string& slot) const {
  const int scratch = scratch_.directory(move.scratch);
  return scratch < 0 ? std::nullopt : roots_[move.place.volume].stat(scratch, Name(slot));
}

std::optional<std::string> Mover::displaced_slot(size_t index) const {
  const PlannedMove& move = plan_.moves[index];
  if (!move.takes_file()) return std::nullopt;
  const Slots slots(index);
  if (stat_slot(move, slots.taken())) return slots.taken();
  const auto held = move.brings_file() ? stat_slot(move, slots.incoming) : std::nullopt;
  if (held && held->identity.inode != move.after->version.identity.inode) return slots.incoming;
  return std::nullopt;
}

std::vector<size_t> Mover::take_back() {
  roots_.forget_directories();
  unlock_directories();
  for (size_t at = actions_.size(); at-- > 0;) {
    const auto [index, places] = actions_[at];
    const PlannedMove& move = plan_.moves[index];
    // Making or removing a directory leaves no trace in a slot. If we never reached that action, any such change is the
    // user's, and stays.
    if (begun_ && at >= *begun_ && (places ? move.makes_directory() : move.removes_directory())) continue;
    if (places) {
      unplace(index);
    } else if (!move.removes_directory()) {
      unclear(index);
    } else if (const layer::SharedFd parent = roots_.parent(move.place)) {
      check_take_back(mkdirat(parent->get(), name_at(move).c_str(), S_IRWXU), move);
    }
    fault_point("file-moved-back");
  }
  set_attributes(false);

  std::vector<size_t> stranded;
  for (size_t index = 0; index < plan_.moves.size(); ++index) {
    const PlannedMove& move = plan_.moves[index];
    const auto back = move.brings_file() ? stat_slot(move, Slots(index).incoming) : std::nullopt;
    if (displaced_slot(index) || (back && !is_same_file(*move.after, *back) && back->attributes.links == 1)) {
      stranded.push_back(index);
    }
  }
  return stranded;
}

void Mover::unplace(size_t index) const {
  const PlannedMove& move = plan_.moves[index];
  const layer::SharedFd parent = roots_.parent(move.place);
  if (!parent) return;
  const std::string name = name_at(move);
  if (move.makes_directory()) return check_take_back(unlinkat(parent->get(), name.c_str(), AT_REMOVEDIR), move);

  const int scratch = scratch_.directory(move.scratch);
  const Slots slots(index);
  const auto now = roots_[move.place.volume].stat(parent->get(), Name(name));
  if (now && scratch >= 0 && is_same_file(*move.after, *now)) {
    const char* slot = slots.incoming.c_str();
    if (displaced_slot(index) == slots.incoming) {
      check_take_back(renameat2(scratch, slot, parent->get(), name.c_str(), RENAME_EXCHANGE), move);
    } else {
      check_take_back(rename_to_free_name(parent->get(), name, scratch, slots.incoming), move);
    }
  }
  unclear(index);
}

void Mover::unclear(size_t index) const {
  const PlannedMove& move = plan_.moves[index];
  const layer::SharedFd parent = roots_.parent(move.place);
  if (!parent) return;
  if (const auto slot = displaced_slot(index)) {
    check_take_back(rename_to_free_name(scratch_.directory(move.scratch), *slot, parent->get(), name_at(move)), move);
  }
}

}  // namespace stage::stager

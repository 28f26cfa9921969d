#include "stager/pin/git_copies.h"

#include <dirent.h>
#include <fmt/core.h>
#include <linux/limits.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "stager/git/command.h"

namespace stage::stager {
namespace {

using layer::PinnedEntry;
using store::Volume;

constexpr int kMostRounds = 20;

// True for a path among the objects of git, LFS or annex, which never change. A branch may be called "objects" too.
bool is_among_objects(std::string_view path) {
  std::string_view before;
  for (const Name name : components_of(path)) {
    if (name == "refs" || name == "logs") return false;
    if (name == "objects" && before != "modules" && before != "worktrees") return !path.ends_with("info/alternates");
    before = name;
  }
  return false;
}

// An object or a pack is named after its bytes, so it is the same wherever it is found.
bool is_named_by_hash(std::string_view path) {
  constexpr size_t kShortestHash = 38;
  return is_among_objects(path) && name_of(path).size() >= kShortestHash;
}

// True for a lock or temporary file of a command that is running in the workspace.
bool is_transient(std::string_view path) {
  const Name name = name_of(path);
  if (name.ends_with(".lock") || name == "gc.pid" || name == "gc.log") return true;
  if (name_of(parent_of(path)) == "lfs" && (name == "tmp" || name == "incomplete")) return true;
  return is_among_objects(path) && (name.starts_with("tmp_") || name.starts_with(".tmp-"));
}

// Refuses a repository whose refs or objects are symlinks. Git in the copy would write through them, into the user's
// repository.
void refuse_linked_refs(const std::string& real) {
  for (const char* name :
       {"refs", "refs/heads", "logs", "logs/refs", "logs/HEAD", "packed-refs", "reftable", "objects", "HEAD"}) {
    if (struct stat status{}; lstat(join(real, name).c_str(), &status) != 0 || !S_ISLNK(status.st_mode)) continue;
    throw Error(fmt::format("{} is a symlink, so the repository cannot be pinned", printable(join(real, name))),
                "use a live stage, without -b or --base");
  }
}

// Makes the paths in an `alternates` file absolute, since a relative one would lead elsewhere from the copy.
std::string with_absolute_lines(std::string_view alternates, std::string_view objects) {
  std::string text;
  for (const std::string_view line : split(alternates)) {
    text += (line.starts_with('.') ? normalize(join(objects, line)) : std::string(line)) + "\n";
  }
  return text;
}

}  // namespace

GitCopies::GitCopies(BaseDraft& draft, std::optional<std::string> outside, uint32_t previous)
    : draft_(draft), outside_(std::move(outside)), previous_(previous) {}

std::optional<std::pair<Volume, std::string>> GitCopies::add(const std::string& real) {
  const bool is_inside = is_within(real, draft_.stage().workspace());
  if (!is_inside && !(outside_ && is_within(real, *outside_))) return std::nullopt;
  const Volume volume = is_inside ? Volume::workspace : Volume::git;
  const std::string path(relative_to(real, is_inside ? draft_.stage().workspace() : *outside_));
  refuse_linked_refs(real);
  if (std::ranges::any_of(copies_, [&](const Copy& copy) { return is_within(real, copy.real); }))
    return std::pair(volume, path);

  // The refs are copied before the objects, so that every object which they name is found. `git pack-refs` or `git gc`
  // may move refs while we copy, and then we start again.
  const auto refs_stamp = [&] {
    struct stat status {};
    const bool is_there = stat(join(real, "reftable/tables.list").c_str(), &status) == 0 ||
                          stat(join(real, "packed-refs").c_str(), &status) == 0;
    return is_there ? std::pair(status.st_ino, Time::from(status.st_ctim)) : std::pair(ino_t{0}, Time());
  };
  for (int round = 0;; ++round) {
    const auto before = refs_stamp();
    const bool has_lost_some = copy_tree(volume, path, real, Part::files);
    if (before == refs_stamp() && (!has_lost_some || round >= kMostRounds)) break;
    if (round >= kMostRounds) throw Error("the repository's refs keep changing", "try again once git has finished");
    remove_tree(draft_.place_for(path, volume));
  }
  copies_.push_back({volume, path, real});
  link_new_objects();
  return std::pair(volume, path);
}

bool GitCopies::covers(std::string_view workspace_path) const {
  return std::ranges::any_of(copies_, [&](const Copy& copy) {
    return copy.volume == Volume::workspace && is_within(workspace_path, copy.path);
  });
}

void GitCopies::link_new_objects() {
  for (const Copy& copy : copies_) {
    for (int round = 0; copy_tree(copy.volume, copy.path, copy.real, Part::objects); ++round) {
      if (round >= kMostRounds)
        throw Error("the repository's objects keep changing", "try again once git has finished");
    }
    // Loose objects may have gone into a pack that came after its directory was read.
    const std::string packs = join(copy.path, "objects/pack");
    copy_tree(copy.volume, packs, join(copy.real, "objects/pack"), Part::objects);
  }
}

bool GitCopies::copy_tree(Volume volume, const std::string& path, const std::string& real, Part part) {
  if (!exists(real)) return false;
  const std::string place = draft_.place_for(path, volume);
  // The pass over the objects creates only object directories. It skips a submodule that appeared after the first pass.
  if (part == Part::objects && !is_among_objects(path) && !exists(place)) return false;
  make_directories(place);
  bool has_lost_some = false;
  for (const DirectoryEntry& entry : list_directory(real)) {
    const std::string inner = join(path, entry.name);
    const std::string source = join(real, entry.name);
    if (is_transient(inner) || entry.name == draft_.stage().scratch_name() || source == draft_.stage().home()) continue;
    struct stat status {};
    status.st_mode = DTTOIF(entry.type);
    if (entry.type == DT_UNKNOWN && lstat(source.c_str(), &status) != 0) continue;
    if (S_ISDIR(status.st_mode)) {
      const bool may_hold_own_files = !is_among_objects(path) || entry.name == "info";
      if (part == Part::objects || may_hold_own_files) has_lost_some |= copy_tree(volume, inner, source, part);
    } else if (S_ISLNK(status.st_mode) && part == Part::files) {
      check(symlink(symlink_target(source).c_str(), join(place, entry.name).c_str()), "copy", source);
    } else if (S_ISREG(status.st_mode) && is_among_objects(inner) == (part == Part::objects)) {
      has_lost_some |= copy_file(volume, inner, source, part);
    }
  }
  return has_lost_some;
}

bool GitCopies::copy_file(Volume volume, const std::string& path, const std::string& real, Part part) {
  const std::string place = join(layer::stored_files_directory(draft_.stage(), draft_.id(), volume), path);
  if (part == Part::objects) {
    // Only files that never change in place may be hard links. Git replaces these two whole. The test is by name
    // because a submodule may be called "lib/objects", and its reflog grows in place.
    const bool may_link =
        is_named_by_hash(path) || name_of(path) == "commit-graph" || name_of(path) == "multi-pack-index";
    if (may_link && (link(real.c_str(), place.c_str()) == 0 || errno == EEXIST)) return false;
    // If the state directory is on another file system, the object is linked from another base's copy.
    const layer::PinnedBase* donor = is_named_by_hash(path) ? draft_.donor(volume) : nullptr;
    const auto shared = donor != nullptr ? donor->place_in_git(path) : std::nullopt;
    if (exists(place) || (shared && link(shared->c_str(), place.c_str()) == 0)) return false;
  }
  const Fd source = try_open_at(AT_FDCWD, real, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (!source && errno == ENOENT) return true;
  if (!source) throw_system_error("read", real);
  const struct stat status = stat_of(source.get());
  const Fd copy = open_at(AT_FDCWD, place, O_WRONLY | O_CREAT | O_EXCL);
  if (path.ends_with("objects/info/alternates")) {
    write_all(copy.get(), with_absolute_lines(read_to_end(source.get()), parent_of(parent_of(real))));
  } else if (name_of(path) == "commondir" && name_of(parent_of(parent_of(path))) == "worktrees") {
    write_all(copy.get(), "../..\n");
  } else {
    copy_bytes(source.get(), 0, status.st_size, copy.get());
  }
  const std::array times{status.st_atim, status.st_mtim};
  check(fchmod(copy.get(), (status.st_mode & ACCESSPERMS) | S_IRUSR), "copy", real);
  check(futimens(copy.get(), times.data()), "copy", real);
  return false;
}

void GitCopies::record() {
  for (const Copy& copy : copies_) {
    std::optional<layer::PinnedBase> previous;
    if (previous_ != 0) previous.emplace(draft_.stage(), copy.volume, previous_);
    record_tree(copy.volume, copy.path, previous ? &*previous : nullptr);
  }
}

void GitCopies::record_tree(Volume volume, const std::string& path, const layer::PinnedBase* previous) {
  const std::string top = layer::stored_files_directory(draft_.stage(), draft_.id(), volume);
  const std::string place = path.empty() ? top : join(top, path);
  struct stat status {};
  check(lstat(place.c_str(), &status), "examine", place);
  const bool is_directory = S_ISDIR(status.st_mode);
  PinnedEntry entry = BaseDraft::new_entry(is_directory ? S_IFDIR | 0755 : status.st_mode, status.st_size);
  if (S_ISLNK(status.st_mode)) entry.target = symlink_target(place);
  if (S_ISREG(status.st_mode)) {
    entry.version.attributes.mtime = Time::from(status.st_mtim);
    entry.source = layer::ByteSource::stored;
    entry.holder = draft_.id();
    // The view never reads a workspace file in place of this one, so its stamp only serves to compare two bases.
    if (!is_named_by_hash(path)) entry.fingerprint = BaseDraft::fingerprint_of(place);
    entry.stamp = hash64(is_named_by_hash(path) ? path : read_file_if_present(place).value_or("")) | 1;
  }
  const layer::Manifest::Row* old = previous != nullptr ? previous->manifest().find(path) : nullptr;
  if (old != nullptr && is_same_content(old->entry(), entry)) entry.version = old->version();
  draft_.put(path, std::move(entry), volume);
  if (!is_directory) return;
  for (const DirectoryEntry& inner : list_directory(place)) record_tree(volume, join(path, inner.name), previous);
}

}  // namespace stage::stager

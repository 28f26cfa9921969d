#include "stager/apply/commit/git_locks.h"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <set>
#include <thread>

#include "base/text.h"
#include "stager/git/directories.h"
#include "stager/git/index.h"

namespace stage::stager {
namespace {

using namespace std::chrono_literals;

Place lock_for(const Place& file) {
  return {file.volume, file.path + ".lock"};
}

// True for the files that git takes a lock for: refs, HEAD, the index and a few more. Objects and reflogs have none.
bool is_locked_by_git(const Place& place) {
  const auto directory = outer_git_directory(place.volume, place.path);
  if (!directory || *directory == place.path) return false;
  const std::string inside = "/" + std::string(relative_to(place.path, *directory));
  const Name name = stage::name_of(inside);
  if (inside.find("/logs/") < inside.find("/refs/") || name.ends_with(".lock")) return false;
  return inside.find("/refs/") != std::string::npos || name == "HEAD" || name == "index" || name == "packed-refs" ||
         name == "config" || name == "shallow" || name == "tables.list";
}

template <typename Attempt>
bool keep_trying(std::chrono::milliseconds patience, Attempt attempt) {
  const auto end = std::chrono::steady_clock::now() + patience;
  while (!attempt()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

}  // namespace

std::vector<Place> plan_git_locks(std::vector<Draft>& drafts, const Roots& roots) {
  std::vector<Place> files;
  std::set<Place> removed;
  for (auto& [move, source] : drafts) {
    if (move.removes_directory()) removed.insert(move.place);
    if (!(move.brings_file() || move.takes_file()) || !is_locked_by_git(move.place)) continue;
    move.git_locked = move.brings_file();
    move.git_index = is_git_index(move.place.volume, move.place.path) && (!move.before || move.before->is_file());
    if (move.git_index && move.before && !move.before->digest) {
      const auto content = content_at(roots[move.place.volume], move.place.path);
      if (!content) throw ConcurrentChange(shown_path(move.place));
      move.before->digest = digest_of_index(content->read_all());
    }
    const Place parent{move.place.volume, std::string(parent_of(move.place.path))};
    if (!removed.contains(parent) && roots.parent(move.place)) files.push_back(move.place);
  }
  return files;
}

void await_git_locks(const std::vector<Place>& files, const Roots& roots) {
  for (const Place& file : files) {
    if (keep_trying(3s, [&] { return !roots.stat(lock_for(file)); })) continue;
    throw Error(fmt::format("git holds {}; nothing was changed", printable(shown_path(lock_for(file)))),
                "try again when it is done; if no git is running, remove that file", ExitCode::conflict);
  }
}

void take_git_locks(const std::vector<Place>& files, const Roots& roots) {
  const std::string owner = roots.stage().scratch_name();
  for (const Place& file : files) {
    const Place lock = lock_for(file);
    const layer::SharedFd parent = roots.parent(lock);
    const auto take = [&] {
      if (symlinkat(owner.c_str(), parent->get(), std::string(stage::name_of(lock.path)).c_str()) == 0) return true;
      if (errno != EEXIST && errno != ENOENT) throw_system_error("lock", file.path);
      return false;
    };
    // The view is paused, so this wait is short.
    if (!parent || !keep_trying(500ms, take)) throw ConcurrentChange(shown_path(file));
  }
}

void release_git_locks(const std::vector<Place>& files, const Roots& roots) {
  for (const Place& file : files) {
    const Place lock = lock_for(file);
    const auto version = roots.stat(lock);
    if (!version || !S_ISLNK(version->attributes.mode)) continue;
    if (roots[lock.volume].read_link(lock.path) != roots.stage().scratch_name()) continue;
    check(unlinkat(roots.parent(lock)->get(), std::string(stage::name_of(lock.path)).c_str(), 0), "unlock", file.path);
  }
}

}  // namespace stage::stager

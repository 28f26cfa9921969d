#include "stager/apply/commit/file_times.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "base/files.h"
#include "data/inode_search.h"
#include "stager/git/directories.h"
#include "stager/history/new_times.h"

namespace stage::stager {
namespace {

// The file has a line for each undo, with the first and the last mtime that it gave, in seconds and nanoseconds.
std::string times_file(const store::Stage& stage) {
  return stage.file("undo/times");
}

// Sets the mtime to `to`, but only if the file that the move brought is still there and still has the time `from`.
void replace_time(const PlannedMove& move, const Roots& roots, Time from, Time to) {
  const layer::SharedFd parent = roots.parent(move.place);
  const Fd entry = parent ? open_entry(parent->get(), std::string(stage::name_of(move.place.path))) : Fd();
  if (!entry) return;
  const layer::Version live = roots[move.place.volume].stat(entry.get());
  if (live.identity != move.after->version.identity || live.attributes.mtime != from) return;
  give_times(entry.get(), {.atime = live.attributes.atime, .mtime = to}, shown_path(move.place));
}

}  // namespace

void plan_new_times(std::vector<Draft>& drafts, const Roots& roots) {
  std::vector<AgedFile> files;
  std::map<layer::Inode, size_t> by_inode;
  for (const auto& [move, source] : drafts) {
    if (!source.has_other_bytes || !move.brings_file() || !move.after->is_file()) continue;
    if (outer_git_directory(move.place.volume, move.place.path)) continue;
    if (by_inode.try_emplace(inode_of(move.after->version), files.size()).second) {
      files.push_back({move.place.path, move.after->attributes().mtime});
    }
  }
  const std::vector<uint32_t> ranks = rank_by_age(files, roots[store::Volume::workspace]);
  for (auto& [move, source] : drafts) {
    if (!move.brings_file() || move.place.volume != store::Volume::workspace) continue;
    if (const auto found = by_inode.find(inode_of(move.after->version)); found != by_inode.end()) {
      move.time_rank = ranks[found->second];
      move.old_time = move.after->attributes().mtime;
    }
  }
}

void give_new_times(const Plan& plan, const Roots& roots) {
  for (const PlannedMove& move : plan.moves) {
    if (move.time_rank != 0) replace_time(move, roots, move.old_time, move.after->attributes().mtime);
  }
}

void take_back_new_times(const Plan& applied, const Roots& roots) {
  for (const PlannedMove& move : applied.moves) {
    if (move.time_rank == 0 || move.after->digest) continue;
    replace_time(move, roots, move.after->attributes().mtime, move.old_time);
  }
}

void remember_new_times(const store::Stage& stage, const Plan& undo) {
  std::vector<Time> times;
  for (const PlannedMove& move : undo.moves) {
    if (move.time_rank != 0) times.push_back(move.after->attributes().mtime);
  }
  if (times.empty()) return;
  const auto [first, last] = std::ranges::minmax(times);
  replace_file(times_file(stage), read_file_if_present(times_file(stage)).value_or("") +
                                      fmt::format("{} {} {} {}\n", first.seconds(), first.nanoseconds(), last.seconds(),
                                                  last.nanoseconds()));
}

bool is_time_of_an_undo(const store::Stage& stage, Time mtime) {
  std::istringstream lines(read_file_if_present(times_file(stage)).value_or(""));
  int64_t first = 0;
  int64_t last = 0;
  for (uint32_t first_ns = 0, last_ns = 0; lines >> first >> first_ns >> last >> last_ns;) {
    if (Time(first, first_ns) <= mtime && mtime <= Time(last, last_ns)) return true;
  }
  return false;
}

}  // namespace stage::stager

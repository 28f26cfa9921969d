// The deltas between the views of two stages, which may lie over different bases.

#include <algorithm>
#include <set>

#include "data/pinned_base.h"
#include "layer/compare.h"
#include "stager/diff/deltas.h"
#include "stager/git/work_trees.h"

namespace stage::stager {
namespace {

using PathsToCompare = std::set<std::string>;

// Adds the paths that only one base has, or that the two have in different versions. It leaves out git's own files, and
// ignored directories, which every base takes from the workspace.
void add_differences_of_bases(const layer::Workspace& one, const layer::Workspace& other, PathsToCompare& paths) {
  WorkTrees trees(other);
  for (std::vector<std::string> pending{""}; !pending.empty();) {
    const std::string directory = std::move(pending.back());
    pending.pop_back();
    std::set<std::string> names;
    for (const layer::Workspace* base : {&one, &other}) {
      for (DirectoryEntry& entry : base->list(directory)) names.insert(std::move(entry.name));
    }
    names.erase(".git");
    for (const std::string& name : names) {
      const std::string path = join(directory, name);
      const auto first = one.stat(path);
      const auto second = other.stat(path);
      if (!first || !second || !first->untouched_in(*second)) paths.insert(path);
      if ((layer::is_directory(first) || layer::is_directory(second)) && !trees.ignores(path, true))
        pending.push_back(path);
    }
  }
}

bool are_alike(const Side& one, const Side& other) {
  if (one.mode != other.mode) return false;
  if (S_ISLNK(one.mode)) return one.bytes() == other.bytes();
  if (!S_ISREG(one.mode)) return true;
  const bool is_shared = one.record != nullptr && other.record != nullptr && !one.record->borrows() &&
                         !other.record->borrows() && one.record->blob == other.record->blob;
  return is_shared || (one.size == other.size && layer::same_bytes(one.content(), other.content()));
}

}  // namespace

Deltas deltas_across(const layer::Snapshot& from, const layer::Snapshot& to) {
  PathsToCompare paths;
  for (const layer::Snapshot* snapshot : {&from, &to}) {
    for (std::string& path : staged_paths(*snapshot)) paths.insert(std::move(path));
  }
  if (from.state().base() != to.state().base()) add_differences_of_bases(from.workspace(), to.workspace(), paths);
  Deltas deltas;
  for (const std::string& path : paths) {
    Delta delta{side_in(from, from.state(), path), side_in(to, to.state(), path)};
    const bool differs =
        delta.before && delta.after ? !are_alike(*delta.before, *delta.after) : delta.before || delta.after;
    if (differs) deltas.push_back(std::move(delta));
  }
  return deltas;
}

}  // namespace stage::stager

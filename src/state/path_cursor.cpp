#include "state/path_cursor.h"

#include <algorithm>

namespace stage::layer {

void PathCursor::go_towards(std::string_view path) {
  const auto is_on_the_way = [&](const Level& level) {
    return is_within(path, std::string_view(path_).substr(0, level.end));
  };
  levels_.erase(std::partition_point(levels_.begin(), levels_.end(), is_on_the_way), levels_.end());
  size_t reached = levels_.empty() ? 0 : levels_.back().end;
  while (reached < path.size()) {
    const size_t start = reached == 0 ? 0 : reached + 1;
    const size_t end = std::min(path.find('/', start), path.size());
    const NodeId directory = levels_.empty() ? kRootId : levels_.back().record->id;
    const Record* record = state_.child(directory, Name(path.substr(start, end - start)));
    if (record == nullptr) break;
    levels_.push_back({end, record});
    reached = end;
  }
  path_ = path.substr(0, reached);
}

const Record* PathCursor::find(std::string_view path) {
  if (path.empty()) return state_.record(kRootId);
  go_towards(path);
  return path_.size() == path.size() ? levels_.back().record : nullptr;
}

bool PathCursor::shows_workspace(std::string_view path) {
  if (path.empty()) return state_.record(kRootId) == nullptr;
  if (find(path) != nullptr || has_claim_below(path)) return false;
  const Record* above = levels_.empty() ? nullptr : levels_.back().record;
  return above == nullptr || (above->is_directory() && above->borrows() && above->origin->path == path_);
}

// True if any path between path_ and `path` is claimed. It loops over the directories with claims or over the names in
// `path`, whichever are fewer.
bool PathCursor::has_claim_below(std::string_view path) const {
  const auto name_in = [&](std::string_view directory) {
    const std::string_view rest = relative_to(path, directory);
    return rest.substr(0, rest.find('/'));
  };
  constexpr size_t kBytesOfAName = 8;
  if (state_.all_claims().size() <= (path.size() - path_.size()) / kBytesOfAName) {
    return std::ranges::any_of(state_.all_claims(), [&](const auto& each) {
      const auto& [directory, claims] = each;
      return directory.size() >= path_.size() && directory.size() < path.size() && is_within(path, directory) &&
             claims.contains(name_in(directory));
    });
  }
  for (std::string_view directory = path_; directory.size() < path.size();) {
    if (state_.claim(directory, Name(name_in(directory))) != nullptr) return true;
    directory = path.substr(0, path.find('/', directory.size() + 1));
  }
  return false;
}

std::vector<const Record*> moved_directories(const State& state) {
  std::vector<const Record*> directories;
  directories.reserve(state.borrowers().size());
  for (const auto& [origin, id] : state.borrowers()) directories.push_back(state.record(id));
  std::ranges::sort(directories, [](const Record* a, const Record* b) { return a->origin->path < b->origin->path; });
  PathCursor paths(state);
  std::erase_if(directories, [&](const Record* directory) { return paths.find(directory->origin->path) == directory; });
  return directories;
}

}  // namespace stage::layer

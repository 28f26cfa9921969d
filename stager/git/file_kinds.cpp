#include "stager/git/file_kinds.h"

#include "base/path.h"

namespace stage::stager {

bool is_in_git(std::string_view path) {
  return path == ".git" || path.starts_with(".git/") || path.ends_with("/.git") ||
         path.find("/.git/") != std::string_view::npos;
}

std::pair<std::string, std::string> split_checkout(std::string_view name) {
  if (!name.starts_with("worktrees/")) return {"", std::string(name)};
  const std::string_view checkout = name.substr(0, name.find('/', name.find('/') + 1));
  return {std::string(checkout), std::string(relative_to(name, checkout))};
}

bool is_object_file(std::string_view name) {
  return (is_within(name, "objects") && !name.ends_with("alternates")) || is_within(name, "lfs/objects");
}

bool is_object_cache(std::string_view name) {
  return name == "objects/info/packs" || name.starts_with("objects/info/commit-graph") ||
         name.starts_with("objects/pack/multi-pack-index") ||
         (name.starts_with("objects/pack/") && name.ends_with(".bitmap"));
}

bool is_reftable_file(std::string_view name) {
  return parent_of(split_checkout(name).second) == "reftable";
}

bool belongs_to_checkout(std::string_view name) {
  const bool in_capitals = !name.empty() && name[0] >= 'A' && name[0] <= 'Z';
  return in_capitals || name == "index" || name == "logs/HEAD" || is_operation_state(name);
}

bool is_operation_state(std::string_view name) {
  return is_within(name, "rebase-merge") || is_within(name, "rebase-apply") || is_within(name, "sequencer") ||
         name == "MERGE_HEAD" || name == "CHERRY_PICK_HEAD" || name == "REVERT_HEAD";
}

}  // namespace stage::stager

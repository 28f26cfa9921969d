#include "stager/changes/selection.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"

namespace stage::stager {

Selection::Selection(const std::vector<std::string>& paths) {
  for (const auto& path : paths) matched_.emplace(path, path.empty());
}

bool Selection::covers(std::string_view path) {
  if (matched_.empty()) return true;
  bool covered = false;
  for (;; path = parent_of(path)) {
    if (const auto found = matched_.find(path); found != matched_.end()) covered = found->second = true;
    if (path.empty()) return covered;
  }
}

bool Selection::covers(const Change& change) {
  const bool by_old_name = change.kind == Kind::renamed && covers(change.old_path);
  return covers(change.path) || by_old_name;
}

void Selection::require_matches() const {
  for (const auto& [path, matched] : matched_) {
    if (matched) continue;
    throw Error(fmt::format("{} matches no change", printable(path)),
                Remedy::command("see the changes: ", "status --all"));
  }
}

Changes select_changes(Changes changes, const std::vector<std::string>& paths) {
  Selection selection(paths);
  std::erase_if(changes, [&](const Change& change) { return !selection.covers(change); });
  selection.require_matches();
  return changes;
}

}  // namespace stage::stager

#include "stager/review/change_rows.h"

#include <optional>
#include <unordered_map>

#include "base/path.h"
#include "stager/git/work_trees.h"

namespace stage::stager {
namespace {

// True if the change of the directory `outer` already says all about `inner`, as `mv a b` does about a/x.
bool is_implied(const Change& inner, const Change& outer) {
  if (inner.kind != outer.kind) return false;
  if (inner.kind != Kind::renamed) return true;
  const bool is_unaltered = inner.is_directory() || inner.record->own == 0;
  return is_unaltered && inner.old_path == join(outer.old_path, relative_to(inner.path, outer.path));
}

class Folding {
 public:
  Folding(const Changes& changes, const layer::Workspace& workspace) : workspace_(workspace) {
    for (const Change& change : changes) {
      if (is_in_git(change.path)) continue;
      change.ignored ? add_ignored(change) : add_wanted(change);
    }
  }

  std::vector<ChangeRow> wanted;
  std::vector<ChangeRow> ignored;

 private:
  static void count(ChangeRow& row, const Change& change) {
    if (change.is_directory()) return;
    ++row.files;
    row.last_file = &change;
  }

  void add_wanted(const Change& change) {
    for (std::string_view above = change.path; !above.empty();) {
      const auto fold = folds_.find(above = parent_of(above));
      if (fold == folds_.end()) continue;
      if (is_implied(change, *wanted[fold->second].change)) return count(wanted[fold->second], change);
      break;
    }
    if (change.is_directory() && change.kind != Kind::modified) folds_.emplace(change.path, wanted.size());
    wanted.push_back({&change, change.path});
  }

  // The topmost ignored directory above the path, or else the path. That directory need not be a change itself.
  std::string_view ignored_top(std::string_view path) {
    if (!trees_) trees_.emplace(workspace_);
    for (size_t slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/', slash + 1)) {
      const std::string_view above = path.substr(0, slash);
      if (ignored_folds_.contains(above) || trees_->ignores(above, true)) return above;
    }
    return path;
  }

  void add_ignored(const Change& change) {
    const std::string_view top = ignored_top(change.path);
    const auto [fold, is_new] = ignored_folds_.emplace(top, ignored.size());
    if (is_new) ignored.push_back({&change, top});
    if (top != change.path) count(ignored[fold->second], change);
    if (change.folded) ignored[fold->second].files += change.folded->files;
  }

  const layer::Workspace& workspace_;
  std::optional<WorkTrees> trees_;
  std::unordered_map<std::string_view, size_t> folds_;  // a row's index, by its path
  std::unordered_map<std::string_view, size_t> ignored_folds_;
};

}  // namespace

ChangeRows fold_changes(const Changes& classified, const layer::Workspace& workspace) {
  Folding folding(classified, workspace);
  return {std::move(folding.wanted), std::move(folding.ignored)};
}

}  // namespace stage::stager

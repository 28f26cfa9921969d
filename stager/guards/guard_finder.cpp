#include "stager/guards/guard_finder.h"

#include "stager/git/directories.h"

namespace stage::stager {

std::optional<uint32_t> rule_for_git(const NamedGuards& names) {
  const std::vector<uint32_t> rules = names.rules_for(".git/hooks/pre-commit", S_IFREG);
  return rules.empty() ? std::nullopt : std::optional(rules[0]);
}

GuardFinder::Side::Side(GuardFinder& finder, const layer::Snapshot& snapshot, const NamedGuards& names, bool with_stage)
    : files(snapshot, with_stage) {
  if (const auto rule = rule_for_git(names)) {
    git.emplace(files, finder.findings_, *rule).follow_around(snapshot.stage().workspace());
  }
  if (snapshot.volume() == store::Volume::workspace) {
    workspace.emplace(snapshot.workspace(), files, names, finder.settings_, finder.findings_, git ? &*git : nullptr);
  }
}

GuardFinder::GuardFinder(const layer::Snapshot& snapshot, const NamedGuards& names, WorkTrees* trees)
    : findings_(snapshot.workspace().root(), snapshot.stage().workspace(), names),
      present_(*this, snapshot, names, false) {
  if (trees != nullptr) present_.workspace->search(*trees);
  if (snapshot.state().records().empty()) return;
  Side staged(*this, snapshot, names, true);
  if (trees == nullptr) return;
  std::string directory;  // the directory of the previous entry
  bool is_passed_over = false;
  snapshot.for_each_entry([&](const std::string& path, const layer::Record& record) {
    if (parent_of(path) != directory) {
      directory = parent_of(path);
      // What came with a package, in node_modules or the like, is not the project's settings.
      is_passed_over =
          is_in_git(directory) || (trees->matches_ignore_rule(directory) && !names.holds(directory, S_IFDIR));
      if (!is_passed_over) present_.workspace->look_in_and_above(directory);
    }
    if (!is_passed_over) staged.workspace->look_at(path, record.attributes.mode & S_IFMT);
  });
}

std::optional<Cause> GuardFinder::find(std::string_view path, uint32_t type) {
  if (present_.workspace) present_.workspace->look_in_and_above(parent_of(path));
  return findings_.find(path, type);
}

}  // namespace stage::stager

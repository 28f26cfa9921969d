#include "stager/land/lost_commits.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "stager/git/tree_merge.h"

namespace stage::stager {

bool adds_nothing(const Git& git, const std::string& commit, const std::string& tip) {
  const auto base = git.try_line({"merge-base", commit, tip});
  if (!base) return false;
  const auto tree_of = [&](const std::string& id) { return git.line({"rev-parse", id + "^{tree}"}); };
  const std::string tree = tree_of(tip);
  const TreeMerge merged = TreeMerger(git).merge(tree_of(*base), tree, tree_of(commit));
  return merged.conflicts.empty() && merged.tree == tree;
}

bool lives_on(const Git& git, const std::string& old_tip, const std::string& tip) {
  const auto list = [&](Git::Arguments arguments) {
    arguments.insert(arguments.begin(), {"rev-list", "--no-commit-header", "--format=%an %ae %at %s"});
    return git.run(arguments);
  };
  const std::string changed = list({"--cherry-pick", "--left-only", "--no-merges", old_tip + "..." + tip});
  const std::string gained = list({tip, "^" + old_tip});
  const std::vector<std::string_view> lines = split(gained);
  std::multiset<std::string_view> later(lines.begin(), lines.end());
  const auto has_later = [&](std::string_view line) { return !later.extract(line).empty(); };
  return std::ranges::all_of(split(changed), has_later) || adds_nothing(git, old_tip, tip);
}

}  // namespace stage::stager

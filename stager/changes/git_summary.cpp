#include "stager/changes/git_summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "base/text.h"
#include "stager/git/index.h"
#include "stager/git/refs.h"
#include "stager/git/work_trees.h"

namespace stage::stager {
namespace {

constexpr size_t kMostRefsNamed = 8;
constexpr size_t kShortHash = 7;

std::string describe_head(const RefValue& head) {
  const std::string branch = branch_in(head);
  return printable(branch.empty() ? head.value_or("").substr(0, kShortHash) : short_ref_name(branch));
}

std::string describe_branch(const std::string& name, const Ref& ref, Refs& refs, const RefValue& start) {
  const RefValue& from = ref.base ? ref.base : start;
  std::vector<std::string> known;
  for (const RefValue& value : {from, ref.user}) {
    if (value) known.push_back(*value);
  }
  const auto count = refs.commits().count(*ref.stage, known);
  const std::string commits = count.value_or(0) == 0 ? "" : count_of(*count, "commit");
  if (!ref.base) return fmt::format("new branch {}{}{}", name, commits.empty() ? "" : ", ", commits);
  return commits.empty() ? name + " moved" : fmt::format("{} on {}", commits, name);
}

std::string describe_ref(const std::string& name, const Ref& ref, Refs& refs, const RefValue& start) {
  const std::string shown = printable(short_ref_name(name));
  const std::string clash = ref.diverged() ? " (moved in the workspace too)" : "";
  if (!ref.stage) return fmt::format("{} deleted{}", shown, clash);
  if (name.starts_with("refs/heads/")) return describe_branch(shown, ref, refs, start) + clash;
  if (name.starts_with("refs/tags/") && !ref.base) return "new tag " + shown.substr(shown.find('/') + 1);
  return fmt::format("{} changed{}", shown, clash);
}

std::vector<std::string> describe(const layer::Snapshot& snapshot, const std::string& directory,
                                  const std::vector<std::string_view>& paths) {
  Refs refs(snapshot, directory);
  const RefValue users_head = parse_ref(refs.file("HEAD").in_workspace());
  const RefValue start = branch_in(users_head).empty() ? users_head : refs.users(branch_in(users_head));
  std::vector<std::string> phrases;
  if (!snapshot.workspace().directory(directory)) phrases.emplace_back("new repository");
  if (users_head && !refs.file("HEAD").in_view()) return {"repository deleted"};

  size_t moved = 0;
  for (const std::string& name : refs.candidates(paths)) {
    const Ref ref = refs.compare(name);
    if (ref.stage_moved() && ++moved <= kMostRefsNamed) phrases.push_back(describe_ref(name, ref, refs, start));
  }
  if (moved > kMostRefsNamed) phrases.push_back(count_of(moved - kMostRefsNamed, "more ref"));

  for (const std::string_view path : paths) {
    const std::string name(relative_to(path, directory));
    const bool is_head =
        name == "HEAD" || (stage::name_of(name) == "HEAD" && parent_of(parent_of(name)) == "worktrees");
    if (const Ref head = is_head ? refs.compare(name) : Ref(); head.user && head.stage && head.stage_moved()) {
      phrases.push_back((branch_in(head.stage).empty() ? "HEAD detached at " : "switched to ") +
                        describe_head(head.stage));
    }
  }
  const auto is_changed_index = [&](std::string_view path) {
    return is_git_index(snapshot.volume(), path) && compare_index({snapshot, std::string(path)}).in_stage;
  };
  if (phrases.empty() && std::ranges::any_of(paths, is_changed_index)) phrases.emplace_back("index changed");
  if (phrases.empty()) phrases.push_back(count_of(paths.size(), "internal file") + " changed");
  return phrases;
}

RefValue read_ref(const std::string& path) {
  const std::string bytes = read_git_file(path);
  return bytes.empty() ? std::nullopt : parse_ref(bytes);
}

// Of a branch in a real git directory, loose or packed. Nothing for "".
RefValue tip_of(const std::string& branch, const std::string& directory) {
  if (branch.empty()) return std::nullopt;
  if (RefValue loose = read_ref(join(directory, branch))) return loose;
  const PackedRefs packed = parse_packed_refs(read_git_file(join(directory, "packed-refs")));
  return packed.contains(branch) ? RefValue(packed.at(branch)) : std::nullopt;
}

}  // namespace

Changes find_real_changes(const layer::Snapshot& snapshot) {
  Changes changes = find_changes(snapshot);
  std::erase_if(changes, [&](const Change& change) {
    return change.kind == Kind::modified && is_git_index(snapshot.volume(), change.path) &&
           !compare_index({snapshot, change.path}).in_stage;
  });
  return changes;
}

std::vector<GitSummary> summarize_git(const Changes& changes, const layer::Snapshot& snapshot) {
  std::unordered_set<std::string_view> parents;
  for (const Change& change : changes) {
    if (!change.path.empty()) parents.insert(parent_of(change.path));
  }
  std::map<std::string, std::vector<std::string_view>> paths;
  for (const Change& change : changes) {
    // A new directory only comes with what is in it, which may all be guarded.
    if (change.kind == Kind::added && parents.contains(change.path)) continue;
    const auto directory = change.guarded ? std::nullopt : git_directory_of(snapshot, change.path);
    if (directory && (*directory != change.path || change.is_directory())) paths[*directory].push_back(change.path);
  }
  std::vector<GitSummary> summaries;
  summaries.reserve(paths.size());
  for (const auto& [directory, inside] : paths) summaries.push_back({directory, describe(snapshot, directory, inside)});
  return summaries;
}

std::optional<std::string> moved_head_warning(const layer::Snapshot& snapshot, std::optional<Time> last_apply) {
  const auto oldest = oldest_change(snapshot, "");
  if (!oldest) return std::nullopt;
  // An apply moves HEAD too, but never behind the stage's back.
  const Time since = std::max(*oldest, last_apply.value_or(Time{}));

  const auto tree = find_work_tree(snapshot.workspace().root());
  if (!tree || tree->top != snapshot.workspace().root()) return std::nullopt;
  const std::string& directory = tree->git_directory;
  const std::string common = common_git_directory(tree->top).value_or(directory);
  const RefValue head = read_ref(join(directory, "HEAD"));
  if (!head) return std::nullopt;

  const auto is_newer = [&](const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && Time::from(status.st_mtim) > since;
  };
  const std::string branch = join(common, branch_in(head));
  const bool branch_moved =
      !branch_in(head).empty() && is_newer(exists(branch) ? branch : join(directory, "logs/HEAD"));
  if (!branch_moved && !is_newer(join(directory, "HEAD"))) return std::nullopt;
  std::string now = describe_head(head);
  if (const RefValue commit = tip_of(branch_in(head), common)) now += " at " + describe_head(commit);
  return fmt::format("the workspace's HEAD has moved since these changes were made (now {})", now);
}

}  // namespace stage::stager

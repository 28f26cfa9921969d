#include "stager/apply/git_summary.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/text.h"
#include "stager/apply/git_index.h"
#include "stager/apply/git_refs.h"
#include "stager/apply/undo_history.h"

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
  std::map<std::string, std::vector<std::string_view>> paths;
  for (const Change& change : changes) {
    const auto directory = change.guarded ? std::nullopt : git_directory_of(snapshot, change.path);
    if (directory && (*directory != change.path || change.is_directory())) paths[*directory].push_back(change.path);
  }
  std::vector<GitSummary> summaries;
  summaries.reserve(paths.size());
  for (const auto& [directory, inside] : paths) summaries.push_back({directory, describe(snapshot, directory, inside)});
  return summaries;
}

std::optional<std::string> moved_head_warning(const layer::Snapshot& snapshot) {
  const auto oldest = oldest_change(snapshot, "");
  if (!oldest) return std::nullopt;
  // An apply moves HEAD too, but never behind the stage's back.
  const Time since = std::max(*oldest, time_of_last_apply(snapshot.stage()).value_or(Time{}));

  std::string directory = join(snapshot.workspace().root(), ".git");
  const auto read_line = [](const std::string& path) -> RefValue {
    struct stat status {};
    const bool is_small_file = stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size < PATH_MAX;
    return is_small_file && access(path.c_str(), R_OK) == 0 ? parse_ref(read_file_if_present(path)) : std::nullopt;
  };
  const auto follow = [](const std::string& from, const std::string& to) { return to[0] == '/' ? to : join(from, to); };
  if (const RefValue pointer = read_line(directory); pointer && pointer->starts_with("gitdir: ")) {
    directory = follow(snapshot.workspace().root(), pointer->substr(pointer->find(' ') + 1));
  }
  const std::string common = follow(directory, read_line(join(directory, "commondir")).value_or("."));
  const RefValue head = read_line(join(directory, "HEAD"));
  if (!head) return std::nullopt;

  const auto is_newer = [&](const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && Time::from(status.st_mtim) > since;
  };
  const std::string branch = join(common, branch_in(head));
  const bool branch_moved =
      !branch_in(head).empty() && is_newer(exists(branch) ? branch : join(directory, "logs/HEAD"));
  if (!branch_moved && !is_newer(join(directory, "HEAD"))) return std::nullopt;
  return fmt::format("the workspace's HEAD has moved since these changes were made (now {})", describe_head(head));
}

}  // namespace stage::stager

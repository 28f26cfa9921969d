#include "stager/land/users_repository.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/text.h"
#include "stager/git/work_trees.h"

namespace stage::stager {
namespace {

RefValue as_value(const std::string& id) {
  return id.empty() ? std::nullopt : RefValue(id);
}

// True if a rebase or bisection is under way that will return to the branch. HEAD is detached meanwhile, so it does not
// say.
bool will_return_to(const std::string& checkout, const std::string& branch) {
  for (const char* name : {"rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs"}) {
    const std::string text = read_file_or_empty(join(checkout, name));
    if (std::ranges::count(split(text), branch) > 0) return true;
  }
  return parse_ref(read_file_or_empty(join(checkout, "BISECT_START"))) == short_ref_name(branch);
}

}  // namespace

std::optional<Place> place_of(const store::Stage& stage, const std::string& absolute) {
  for (const store::Volume volume : stage.applied_volumes()) {
    const std::string root = *stage.root(volume);
    if (is_within(absolute, root)) return Place{volume, std::string(relative_to(absolute, root))};
  }
  return std::nullopt;
}

GitHome git_home_of(const store::Stage& stage) {
  const auto tree = find_work_tree(stage.workspace());
  const std::string workspace = printable(stage.workspace());
  if (!tree || tree->top != stage.workspace()) {
    throw Error(fmt::format("{} is not the top of a git work tree, so no commits can go there", workspace),
                "move the files with a plain apply");
  }
  const std::string own = resolve_what_exists(tree->git_directory);
  const std::string common = resolve_what_exists(common_git_directory(tree->top).value_or(own));
  const auto place = place_of(stage, common);
  if (!place || !is_within(own, common)) {
    throw Error(
        fmt::format("stage '{}' holds no commits: the git directory of {} is outside it, and only run stages that",
                    stage.name(), workspace),
        "move the files with a plain apply");
  }
  return {*place, std::string(relative_to(own, common))};
}

UsersRepository::UsersRepository(const Roots& roots, GitHome home)
    : home_(std::move(home)),
      path_(normalize(join(roots[home_.directory.volume].root(), home_.directory.path))),
      // Git runs in the workspace's top even for a submodule, whose own work tree may be gone.
      git_(Git::in_work_tree(roots.stage().workspace())
               .with("GIT_DIR", normalize(path_of(home_.checkout)))
               .with("GIT_WORK_TREE", roots.stage().workspace())) {}

CheckoutHead UsersRepository::head() const {
  return {git_.try_line({"symbolic-ref", "--quiet", "HEAD"}).value_or(""),
          git_.try_line({"rev-parse", "--quiet", "--verify", "HEAD^{commit}"})};
}

const RefMap& UsersRepository::refs() const {
  if (refs_) return *refs_;
  const std::string listed =
      git_.run({"for-each-ref", "--format=%(refname) %(if)%(symref)%(then)ref: %(symref)%(else)%(objectname)%(end)"});
  refs_.emplace();
  for (const std::string_view line : split(listed)) {
    refs_->emplace(line.substr(0, line.find(' ')), line.substr(line.find(' ') + 1));
  }
  return *refs_;
}

RefValue UsersRepository::value(const std::string& name) const {
  return refs().contains(name) ? RefValue(refs().at(name)) : std::nullopt;
}

ObjectIds UsersRepository::tips() const {
  ObjectIds tips = tips_of(refs());
  if (const RefValue commit = head().commit) tips.push_back(*commit);
  return tips;
}

std::optional<std::string> UsersRepository::ref_in_the_way(const std::string& name) const {
  for (const auto& [other, value] : refs()) {
    if (other != name && (is_within(other, name) || is_within(name, other))) return other;
  }
  return std::nullopt;
}

std::optional<std::string> UsersRepository::work_tree_on(const std::string& branch) const {
  const std::string listed = git_.run({"worktree", "list", "--porcelain", "-z"});
  constexpr std::string_view kStart = "worktree ";
  std::vector<std::string> tops;
  for (const std::string_view line : split(listed, '\0')) {
    if (line.starts_with(kStart)) tops.emplace_back(line.substr(kStart.size()));
    if (line == "branch " + branch && !tops.empty()) return tops.back();
  }
  if (!tops.empty() && will_return_to(path_, branch)) return tops.front();
  for (const DirectoryEntry& entry : list_directory(path_of("worktrees"))) {
    const std::string checkout = join(path_of("worktrees"), entry.name);
    if (will_return_to(checkout, branch)) return std::string(parent_of(read_file_or_empty(join(checkout, "gitdir"))));
  }
  return std::nullopt;
}

Reason UsersRepository::reason(std::string message) const {
  const auto identity = git_.try_line({"var", "GIT_COMMITTER_IDENT"});
  return {identity.value_or(fmt::format("stage <> {} +0000", Time::now().seconds())), std::move(message)};
}

void UsersRepository::draft(const std::vector<RefUpdate>& updates, const std::string& message, DraftSet& drafts,
                            const std::string& head) const {
  const Place& directory = home_.directory;
  RefFiles files([&](const std::string& name) { return drafts.read(inside(directory, name)); });
  const Reason why = reason(message);
  for (const RefUpdate& update : updates) {
    if (update.repository != directory) continue;
    const bool has_left = !head.empty() && files.value(head) != "ref: " + update.name;
    if (has_left || files.value(update.name) != as_value(update.before)) {
      throw ConcurrentChange(shown_path(inside(directory, update.name)));
    }
    // Depend on the files that hold the ref. A reftable's tables never change, so its list is enough.
    for (const std::string& ref : {update.name, head.empty() ? home_.head() : head}) {
      for (const std::string& file : files.files_of(ref)) {
        if (!file.ends_with(".ref")) drafts.depend_on(inside(directory, file));
      }
    }
    files.set(update.name, as_value(update.after), why, head);
  }
  for (const auto& [name, bytes] : files.edits()) {
    bytes ? drafts.write_in_git(inside(directory, name), *bytes) : drafts.remove(inside(directory, name));
  }
}

std::string operation_under_way(const std::function<bool(const char* name)>& has) {
  constexpr std::array<std::pair<const char*, const char*>, 6> kSigns{{{"rebase-merge", "a rebase"},
                                                                       {"rebase-apply", "a rebase or git am"},
                                                                       {"MERGE_HEAD", "a merge"},
                                                                       {"CHERRY_PICK_HEAD", "a cherry-pick"},
                                                                       {"REVERT_HEAD", "a revert"},
                                                                       {"BISECT_START", "a bisection"}}};
  for (const auto& [name, what] : kSigns) {
    if (has(name)) return what;
  }
  return "";
}

}  // namespace stage::stager

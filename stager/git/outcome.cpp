#include "stager/git/outcome.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "stager/git/binary.h"
#include "stager/git/conventions.h"
#include "stager/git/queries.h"
#include "stager/git/stashes.h"

namespace stage::stager {
namespace {

constexpr size_t kMostPathsInCommand = 12;
constexpr size_t kMostBranchesNamed = 5;

using Paths = std::vector<std::string>;

std::string as_words(const Paths& paths) {
  std::string words;
  for (const std::string& path : paths) words += " " + shell_quoted(path);
  return words;
}

// Builds the shell command with which the user merges commits that an apply has set aside. The work tree has the files
// of those commits already, mixed with uncommitted edits. A plain `git merge` would refuse to overwrite them, so the
// command changes only HEAD and the index.
class MergeAdvice {
 public:
  MergeAdvice(Refs& refs, const RefMerge::Fate& fate, const std::string& ref)
      : repository_(refs.repository()), fate_(fate), ref_(shell_quoted(ref)) {}

  void add_to(GitNote& note, const IndexedFiles& files) {
    const RefValue& ours = fate_.before.commit;
    const RefValue& theirs = fate_.staged.commit;
    const GitResult fork = repository_.objects().try_run({"merge-base", *ours, *theirs});
    if (fork.status != 0) return;
    const RefValue base = parse_ref(fork.output);
    const bool is_forward = base == ours && files.stale.empty();
    const auto added = uncommitted_in_index(repository_, GitSide::workspace, fate_.checkout->name);
    std::set<std::string> users;
    for (const auto& changes : {paths_between(repository_, base, ours), added}) {
      for (const PathChange& change : changes) users.insert(change.path);
    }
    // Where both sides committed a file, the apply has merged it in the work tree, so the index must take it from
    // there.
    Paths from_commit;
    Paths from_work_tree;
    bool is_all_applied = true;
    for (const PathChange& change : paths_between(repository_, base, theirs)) {
      const auto renamed = files.renamed_from.find(change.path);
      const bool is_merged = users.contains(change.path) || files.stale.contains(change.path) ||
                             (renamed != files.renamed_from.end() && users.contains(renamed->second));
      if (!files.paths.contains(change.path)) {
        is_all_applied = false;
      } else {
        (is_merged && !is_forward ? from_work_tree : from_commit).push_back(change.path);
      }
    }

    std::vector<std::string> steps;
    const bool commits_first = !is_forward && !added.empty();
    if (commits_first) steps.emplace_back("git commit -m 'Work in progress'");
    if (!is_forward) steps.push_back("git merge -s ours --no-ff --no-commit " + ref_);
    if (!from_commit.empty()) steps.push_back(reset_command(from_commit, is_all_applied));
    if (!from_work_tree.empty()) steps.push_back("git update-index --add --remove --" + as_words(from_work_tree));
    steps.push_back(is_forward ? "git merge --ff-only " + ref_ : "git commit --no-edit");
    note.label = commits_first ? "commit what you have added, and merge them" : "merge them";
    if (files.have_markers) note.label = "settle the conflict markers; then " + note.label;
    for (const std::string& step : steps) note.command += (note.command.empty() ? "" : " && ") + step;
  }

 private:
  std::string reset_command(const Paths& paths, bool are_all) const {
    if (paths.size() > kMostPathsInCommand && are_all) {
      return fmt::format(
          "git diff -z --name-only --no-renames HEAD...{0} | "
          "git --literal-pathspecs reset -q {0} --pathspec-from-file=- --pathspec-file-nul",
          ref_);
    }
    const auto is_pattern = [](const std::string& path) { return path.find_first_of("*?[\\:") != std::string::npos; };
    return fmt::format("git {}reset -q {} --{}", std::ranges::any_of(paths, is_pattern) ? "--literal-pathspecs " : "",
                       ref_, as_words(paths));
  }

  Repository& repository_;
  const RefMerge::Fate& fate_;
  const std::string ref_;
};

// Returns the ref under which the workspace gets the commit that the stage's HEAD is on, or "" if no ref moves to it.
std::string ref_with_staged_head(const RefMerge& merge, const RefMerge::Fate& fate) {
  const std::string name = fate.staged.branch.empty() ? join(fate.checkout->name, "HEAD") : fate.staged.branch;
  const auto aside = std::ranges::find(merge.asides(), name, &RefMerge::Aside::ref);
  if (aside != merge.asides().end()) return aside->at;
  const auto moved = merge.compared().find(name);
  return moved != merge.compared().end() && moved->second.stage_moved() && !merge.is_kept(name) ? name : "";
}

bool is_in_operation(const Refs& refs, const Checkout& checkout) {
  const auto exists = [&](const char* name) { return refs.file(join(checkout.name, name)).mtime().has_value(); };
  return std::ranges::any_of(std::array{"MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply"}, exists);
}

// Returns a warning if the stage's commits build on some that the user has since reset, amended or rebased away; else
// "".
std::string dropped_commits(Refs& refs, const RefMerge::Fate& fate) {
  const RefValue start = fate.before.branch.empty() ? RefValue() : refs.compare(fate.before.branch).base;
  if (!refs.contains(fate.staged.commit, start)) return "";
  const std::vector<Commit> dropped = commits_between(refs.repository(), {*fate.before.commit}, {*start});
  if (dropped.empty()) return "";
  return fmt::format(
      "; warning: they build on {} that you have dropped or rewritten, up to {} ({}), which a merge "
      "brings back",
      count_of(dropped.size(), "commit"), dropped[0].id.substr(0, kShortId), printable(dropped[0].subject));
}

GitNote clash_note(const RefMerge& merge, const RefMerge::Fate& fate, Refs& refs, const IndexedFiles& files) {
  const Checkout& checkout = *fate.checkout;
  const std::string ref = ref_with_staged_head(merge, fate);
  const std::string base = branch_in(refs.compare(join(checkout.name, "HEAD")).base);
  const std::string cause = files.stale.empty() ? "git was used in the workspace too"
                                                : fmt::format(
                                                      "warning: the stage's version of {} would revert what you "
                                                      "committed or added there",
                                                      printable(*files.stale.begin()));
  GitNote note{fmt::format("{}, so {} stays {} with its own index", cause, checkout.shown(), fate.before.shown())};
  const bool user_left = fate.user_switched && !base.empty() && base == fate.staged.branch && refs.users(base);
  if (user_left) {
    note = other_branch_note(checkout, base, fate.before);
  } else if (fate.staged.branch != fate.before.branch) {
    note.text = fmt::format("warning: this work was made {}, and its edits go to the work tree; but {}",
                            fate.staged.shown(), note.text);
  }
  if (!ref.empty()) note.text += fmt::format("; the stage's commits are at {}", printable(ref));
  if (is_in_operation(refs, checkout)) {
    note.text += "; finish your own merge or rebase first";
    note.command.clear();
  } else if (!user_left && !ref.empty() && files.are_all_applied && fate.before.commit &&
             names_object(fate.staged.commit.value_or("")) && !refs.contains(fate.before.commit, fate.staged.commit)) {
    note.text += dropped_commits(refs, fate);
    note.directory = *checkout.top;
    MergeAdvice(refs, fate, ref).add_to(note, files);
  }
  return note;
}

void note_kept_refs(const RefMerge& merge, const std::set<std::string>& told, std::vector<GitNote>& notes) {
  const auto why = [&](const std::string& name) -> std::string {
    for (const RefMerge::Fate& fate : merge.fates()) {
      if (fate.stays && fate.before.branch == name) return fmt::format(", as {} is on it", fate.checkout->shown());
    }
    return "";
  };
  for (const RefMerge::Aside& aside : merge.asides()) {
    if (told.contains(aside.at)) continue;
    notes.push_back({fmt::format("{} stays where the workspace has it{}; the stage's commits are at {}",
                                 printable(short_ref_name(aside.ref)), why(aside.ref), printable(aside.at))});
  }
  for (const auto& [name, ref] : merge.compared()) {
    if (!merge.is_kept(name) || (ref.stage && why(name).empty())) continue;
    if (std::ranges::count(merge.asides(), name, &RefMerge::Aside::ref) != 0) continue;
    notes.push_back({fmt::format("the stage {} {}, but it stays where the workspace has it{}",
                                 ref.stage ? "moved" : "deleted", printable(short_ref_name(name)), why(name))});
  }
}

std::string short_value(const RefValue& value) {
  return printable(names_object(*value) ? value->substr(0, kShortId) : *value);
}

std::string in_words(const CheckoutMove& move, std::string_view is_now) {
  const auto& [checkout, before, after] = move;
  const bool same_branch = !after.branch.empty() && before.branch == after.branch;
  const std::string was = !same_branch    ? " (was " + before.shown() + ")"
                          : before.commit ? " (was at " + short_value(before.commit) + ")"
                                          : "";
  return fmt::format("; {} {} {}{}", checkout.shown(), is_now, after.shown(), was);
}

std::string in_words(const RefMove& move, const std::string& directory, std::string_view is_now) {
  return fmt::format("; {}branch {}{} {} {}{}", move.before ? "" : "new ", printable(short_ref_name(move.name)),
                     directory == ".git" ? "" : " of " + printable(directory), is_now,
                     move.after ? "at " + short_value(move.after) : "deleted",
                     move.before ? " (was at " + short_value(move.before) + ")" : "");
}

}  // namespace

std::string moves_in_words(const std::vector<GitOutcome>& outcomes, bool dry_run) {
  const std::string_view is_now = dry_run ? "would be" : "is now";
  std::string words;
  size_t branches = 0;
  for (const GitOutcome& outcome : outcomes) {
    std::set<std::string> told;
    for (const CheckoutMove& move : outcome.checkouts) {
      words += in_words(move, is_now);
      told.insert(move.after.branch);
    }
    for (const RefMove& move : outcome.refs) {
      if (!move.name.starts_with("refs/heads/") || told.contains(move.name)) continue;
      if (++branches <= kMostBranchesNamed) words += in_words(move, outcome.directory, is_now);
    }
  }
  if (branches <= kMostBranchesNamed) return words;
  return words + "; and so for " + count_of(branches - kMostBranchesNamed, "more branch", "more branches");
}

GitNote other_branch_note(const Checkout& checkout, const std::string& made_on, const CheckoutHead& now) {
  const std::string branch = short_ref_name(made_on);
  return {fmt::format("warning: this work was made on branch {}, but {} is now {}, and its files go there",
                      printable(branch), checkout.shown(), now.shown()),
          fmt::format("put it on {} instead", printable(branch)), "git switch " + shell_quoted(branch),
          checkout.top.value_or(""), true};
}

GitOutcome describe_merge(const RefMerge& merge, Refs& refs, const std::map<std::string, IndexedFiles>& files) {
  GitOutcome outcome{.asides = merge.asides()};
  ObjectIds tips;
  for (const auto& [name, ref] : merge.compared()) {
    if (!ref.stage_moved() || merge.is_kept(name)) continue;
    outcome.refs.push_back({name, ref.user, ref.stage});
    const bool counts = name.starts_with("refs/heads/") || name.starts_with("refs/tags/");
    if (counts && names_object(ref.stage.value_or(""))) tips.push_back(*ref.stage);
  }
  std::set<std::string> told;
  for (const RefMerge::Fate& fate : merge.fates()) {
    if (fate.after != fate.before) {
      outcome.checkouts.push_back({*fate.checkout, fate.before, fate.after});
      if (names_object(fate.after.commit.value_or(""))) tips.push_back(*fate.after.commit);
    }
    if (!fate.clashes) continue;
    outcome.has_clash = true;
    outcome.notes.push_back(clash_note(merge, fate, refs, files.at(fate.checkout->name)));
    told.insert(ref_with_staged_head(merge, fate));
  }
  note_kept_refs(merge, told, outcome.notes);
  for (const std::string& stash : dropped_stashes(refs)) outcome.notes.push_back({"this apply drops " + stash});
  outcome.commits = commits_new_to_workspace(refs.repository(), tips).size();
  return outcome;
}

}  // namespace stage::stager

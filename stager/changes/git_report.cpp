#include "stager/changes/git_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "stager/changes/index_flags.h"
#include "stager/git/checkouts.h"
#include "stager/git/conventions.h"
#include "stager/git/index.h"
#include "stager/git/refs.h"
#include "stager/git/stashes.h"

namespace stage::stager {
namespace {

constexpr size_t kMostRefsNamed = 8;
constexpr size_t kMostFlagsNamed = 8;

// The kinds of refs, in the order in which `status` lists them.
enum class RefKind { branch, head, stash, tag, other, remote };

RefKind kind_of(std::string_view name) {
  if (name.starts_with("refs/heads/")) return RefKind::branch;
  if (name.starts_with("refs/tags/")) return RefKind::tag;
  if (name.starts_with("refs/remotes/")) return RefKind::remote;
  if (name == "refs/stash") return RefKind::stash;
  return name.starts_with("refs/") ? RefKind::other : RefKind::head;
}

// The work tree to which the paths of a commit are relative. Several checkouts may share a commit, so the outermost is
// chosen.
std::string work_tree_of(const layer::Snapshot& snapshot, const std::string& directory) {
  std::optional<std::string> outermost;
  for (const Checkout& checkout : checkouts_of(snapshot, directory)) {
    if (checkout.top && (!outermost || checkout.top->size() < outermost->size())) outermost = checkout.top;
  }
  return outermost.value_or("");
}

// Fills in the report of one git directory.
class Reporter {
 public:
  Reporter(GitReport& report, const std::vector<std::string_view>& paths)
      : report_(report), repository_(*report.repository), snapshot_(repository_.snapshot()), paths_(paths) {}

  void read() {
    if (repository_.exists(GitSide::workspace) && !repository_.exists(GitSide::stage)) {
      report_.notes.emplace_back("repository deleted");
      return;
    }
    if (is_new()) report_.notes.emplace_back("new repository");
    note_operations();
    try {
      for (const Checkout& checkout : checkouts_of(snapshot_, report_.directory)) {
        if (checkout.is_linked() && !checkout.in_view) {
          note_removed_worktree(checkout);
        } else {
          read_changed_index(checkout);
        }
      }
      Refs refs(snapshot_, report_.directory);
      find_moved_refs(refs);
      for (const std::string& stash : dropped_stashes(refs)) report_.notes.push_back(stash + " dropped");
      find_commits();
      for (size_t at = 0; at < report_.refs.size(); ++at) find_dropped(at);
    } catch (const Error& error) {
      report_.failure = error;
    }
    for (size_t at = 0; at < report_.refs.size(); ++at) report_.refs[at].phrase = describe(at);
    if (!report_.notes.empty() || !report_.refs.empty()) return;
    report_.notes.push_back(report_.changed_indexes.empty() ? count_of(paths_.size(), "internal file") + " changed"
                                                            : "index changed");
  }

 private:
  struct Details {
    bool is_new = false;
    RefValue base;
    ObjectIds tips;         // the commits that it leads to; several for the stash
    size_t commits = 0;     // how many of its commits only the stage has
    bool has_base = false;  // `base` is among the ancestors of its new value, so it drops no commit
  };

  bool is_new() const { return !snapshot_.workspace().directory(report_.directory); }

  void note_operations() {
    constexpr std::array<std::pair<const char*, const char*>, 6> kSigns{{{"rebase-merge/head-name", "a rebase"},
                                                                         {"rebase-apply/next", "a rebase or git am"},
                                                                         {"MERGE_HEAD", "a merge"},
                                                                         {"CHERRY_PICK_HEAD", "a cherry-pick"},
                                                                         {"REVERT_HEAD", "a revert"},
                                                                         {"BISECT_LOG", "a bisection"}}};
    for (const std::string& checkout : repository_.checkouts(GitSide::stage)) {
      for (const auto& [sign, operation] : kSigns) {
        const GitFile file(snapshot_, join(join(report_.directory, checkout), sign));
        if (!file.in_stage() || file.in_workspace()) continue;
        const std::string place = checkout.empty() ? "" : " in worktree " + printable(stage::name_of(checkout));
        report_.notes.push_back(fmt::format("{} is under way{}", operation, place));
        break;
      }
    }
  }

  // If a worktree lies outside the sandbox, `git worktree prune` in there takes it for deleted. An apply keeps a
  // worktree whose .git file still exists, and the note says so.
  void note_removed_worktree(const Checkout& checkout) {
    const bool keeps_link = !checkout.top || (snapshot_.volume() != store::Volume::git &&
                                              SideFiles(snapshot_, GitSide::stage).has(join(*checkout.top, ".git")));
    report_.notes.push_back(fmt::format("worktree {} {}", printable(stage::name_of(checkout.name)),
                                        keeps_link && checkout.is_on_disk() ? "pruned, but yours stays" : "removed"));
  }

  void read_changed_index(const Checkout& checkout) {
    const std::string path = join(report_.directory, join(checkout.name, "index"));
    if (std::ranges::find(paths_, path) == paths_.end() || !compare_index({snapshot_, path}).in_stage) return;
    report_.changed_indexes.push_back(checkout.name);
    for (std::string& phrase : changed_index_flags(snapshot_, report_.directory, checkout)) {
      report_.index_flags.push_back(std::move(phrase));
    }
  }

  void find_moved_refs(Refs& refs) {
    std::vector<std::string> names = refs.candidates(paths_);
    for (const std::string& checkout : repository_.checkouts(GitSide::stage)) names.push_back(join(checkout, "HEAD"));
    // A commit is listed under the first ref that reaches it. So the user's existing branches sort before new ones,
    // which may have started from them.
    std::ranges::stable_sort(names, {},
                             [&](const std::string& name) { return std::pair(kind_of(name), !refs.users(name)); });
    for (std::string& name : names) {
      const Ref ref = refs.compare(name);
      const RefKind kind = kind_of(name);
      if (!ref.stage_moved() || (kind == RefKind::head && !ref.stage)) continue;
      if (name == "HEAD" && !ref.user && !branch_in(ref.stage).empty()) continue;
      report_.refs.push_back({std::move(name), ref.user, ref.stage, ref.diverged()});
      details_.push_back({.is_new = !ref.base, .base = ref.base});
    }
  }

  void find_commits() {
    ObjectIds named;
    std::vector<size_t> owners;
    for (size_t at = 0; at < report_.refs.size(); ++at) {
      const MovedRef& ref = report_.refs[at];
      if (!ref.to || ref.to->starts_with("ref: ")) continue;
      const bool is_stash = kind_of(ref.name) == RefKind::stash;
      for (std::string& id : is_stash ? stashes_made_in_stage(repository_) : ObjectIds{*ref.to}) {
        named.push_back(std::move(id));
        owners.push_back(at);
      }
    }
    const ObjectIds peeled = peel(repository_, named);
    ObjectIds tips;
    ObjectIds cloned;  // The history that `git clone` brought is not the stage's own work, and may be huge.
    for (size_t at = 0; at < peeled.size(); ++at) {
      const MovedRef& ref = report_.refs[owners[at]];
      if (peeled[at].empty()) {
        report_.failure = Error(fmt::format("{} names an object that is missing", printable(ref.name)));
        continue;
      }
      details_[owners[at]].tips.push_back(peeled[at]);
      (is_new() && kind_of(ref.name) == RefKind::remote ? cloned : tips).push_back(peeled[at]);
    }
    assign(is_new() ? commits_between(repository_, cloned, tips) : commits_new_to_workspace(repository_, tips));
  }

  void assign(std::vector<Commit> commits) {
    for (Commit& commit : commits) {
      places_.emplace(commit.id, report_.commits.size());
      report_.commits.push_back({std::move(commit), report_.refs.size()});
    }
    for (size_t at = 0; at < report_.refs.size(); ++at) {
      walk(at);
      if (kind_of(report_.refs[at].name) != RefKind::stash) continue;
      for (const std::string& tip : details_[at].tips) mark_parts_of_stash(tip, at);
    }
  }

  // Counts the ref's staged commits, and claims those that no earlier ref has. A branch counts all that it reaches; any
  // other ref counts only those that it claims.
  void walk(size_t ref) {
    Details& details = details_[ref];
    const RefKind kind = kind_of(report_.refs[ref].name);
    std::unordered_set<std::string> seen;
    for (ObjectIds pending = details.tips; !pending.empty();) {
      const std::string id = std::move(pending.back());
      pending.pop_back();
      if (!seen.insert(id).second || !places_.contains(id)) continue;
      StagedCommit& commit = report_.commits[places_.at(id)];
      if (commit.ref < ref && kind != RefKind::branch) continue;
      commit.ref = std::min(commit.ref, ref);
      commit.is_fetched = kind == RefKind::remote;
      ++details.commits;
      pending.insert(pending.end(), commit.parents.begin(), commit.parents.end());
    }
    details.has_base = details.base && seen.contains(*details.base);
  }

  // Finds the user's commits that a branch would lose: for a moved branch, those that it no longer reaches; for a
  // deleted one, those that no other ref reaches. If the user has moved the branch too, an apply keeps the user's
  // value, so nothing is lost.
  void find_dropped(size_t at) {
    MovedRef& ref = report_.refs[at];
    const Details& details = details_[at];
    if (kind_of(ref.name) != RefKind::branch || !details.base || details.has_base || ref.diverged) return;
    if (ref.to && details.tips.empty()) return;
    const ObjectIds kept = ref.to ? details.tips : tips_of(repository_.refs(GitSide::stage));
    ref.dropped = commits_between(repository_, kept, existing_objects(repository_, {*details.base}));
  }

  void mark_parts_of_stash(const std::string& id, size_t ref) {
    if (!places_.contains(id)) return;
    const ObjectIds& parents = report_.commits[places_.at(id)].parents;
    for (size_t at = 1; at < parents.size(); ++at) {
      const auto place = places_.find(parents[at]);
      if (place == places_.end() || report_.commits[place->second].ref != ref) continue;
      report_.commits[place->second].is_stash_part = true;
    }
  }

  std::string describe(size_t at) const {
    const MovedRef& ref = report_.refs[at];
    const Details& details = details_[at];
    std::string phrase = ref.to ? describe_move(ref, details) : printable(short_ref_name(ref.name)) + " deleted";
    if (!ref.dropped.empty()) phrase += ", dropping " + count_of(ref.dropped.size(), "commit");
    return phrase + (ref.diverged ? " (moved in the workspace too)" : "");
  }

  std::string describe_move(const MovedRef& ref, const Details& details) const {
    const std::string name = printable(short_ref_name(ref.name));
    const std::string commits = count_of(details.commits, "commit");
    const std::string with_commits = details.commits == 0 ? "" : ", " + commits;
    const RefKind kind = kind_of(ref.name);
    if (kind == RefKind::head) return describe_head(ref) + with_commits;
    if (kind == RefKind::branch && details.is_new) return "new branch " + name + with_commits;
    if (kind == RefKind::branch) {
      return details.commits == 0 ? name + " moved to " + printable(short_id(*ref.to)) : commits + " on " + name;
    }
    if (kind == RefKind::tag && details.is_new) return "new tag " + name.substr(name.find('/') + 1) + with_commits;
    if (kind != RefKind::stash) return name + " changed" + with_commits;
    const size_t stashes =
        std::ranges::count_if(details.tips, [&](const std::string& id) { return places_.contains(id); });
    return stashes == 0 ? "stash changed" : count_of(stashes, "new stash", "new stashes");
  }

  static std::string describe_head(const MovedRef& ref) {
    const std::string branch = printable(short_ref_name(branch_in(ref.to)));
    const std::string detached = "detached at " + printable(short_id(*ref.to));
    const std::string worktree = printable(stage::name_of(parent_of(ref.name)));
    if (!ref.from && !worktree.empty()) {
      return fmt::format("new worktree {} {}", worktree, branch.empty() ? detached : "on " + branch);
    }
    return (branch.empty() ? "HEAD " + detached : "switched to " + branch) +
           (worktree.empty() ? "" : " in worktree " + worktree);
  }

  GitReport& report_;
  Repository& repository_;
  const layer::Snapshot& snapshot_;
  const std::vector<std::string_view>& paths_;
  std::vector<Details> details_;                    // one for each of the report's refs
  std::unordered_map<std::string, size_t> places_;  // each commit's index in the report, by id
};

}  // namespace

std::vector<std::string> GitReport::phrases() const {
  std::vector<std::string> all = notes;
  const size_t flags = std::min(index_flags.size(), kMostFlagsNamed);
  for (size_t at = 0; at < flags; ++at) all.push_back(index_flags[at]);
  if (flags < index_flags.size()) all.push_back(count_of(index_flags.size() - flags, "more index flag"));
  size_t named = 0;
  for (const MovedRef& ref : refs) {
    if (kind_of(ref.name) == RefKind::head || ++named <= kMostRefsNamed) all.push_back(ref.phrase);
  }
  if (named > kMostRefsNamed) all.push_back(count_of(named - kMostRefsNamed, "more ref"));
  return all;
}

std::vector<GitReport> report_git(const Changes& changes, const layer::Snapshot& snapshot) {
  std::unordered_set<std::string_view> parents;
  for (const Change& change : changes) {
    if (!change.path.empty()) parents.insert(parent_of(change.path));
  }
  std::map<std::string, std::vector<std::string_view>> paths;
  for (const Change& change : changes) {
    // A new directory is no reason for a report by itself, since everything in it may be guarded.
    if (change.kind == Kind::added && parents.contains(change.path)) continue;
    const auto directory = change.guarded ? std::nullopt : git_directory_of(snapshot, change.path);
    if (directory && (*directory != change.path || change.is_directory())) paths[*directory].push_back(change.path);
  }
  std::vector<GitReport> reports;
  reports.reserve(paths.size());
  for (const auto& [directory, inside] : paths) {
    reports.push_back(
        {directory, work_tree_of(snapshot, directory), std::make_shared<Repository>(snapshot, directory)});
    Reporter(reports.back(), inside).read();
  }
  return reports;
}

void read_paths(GitReport& report) {
  std::vector<Commit> asked;
  for (const StagedCommit& commit : report.commits) {
    if (!commit.is_fetched) asked.push_back({commit.id});
  }
  read_paths(*report.repository, asked);
  auto answer = asked.begin();
  for (StagedCommit& commit : report.commits) {
    if (!commit.is_fetched) commit.paths = std::move((answer++)->paths);
  }
}

size_t count_commits(const std::vector<GitReport>& reports) {
  size_t count = 0;
  for (const GitReport& report : reports) {
    for (const StagedCommit& commit : report.commits) count += commit.is_fetched || commit.is_stash_part ? 0 : 1;
  }
  return count;
}

std::string short_id(std::string_view id) {
  return std::string(id.substr(0, kShortId));
}

}  // namespace stage::stager

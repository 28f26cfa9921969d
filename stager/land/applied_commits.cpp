#include "stager/land/applied_commits.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "layer/compare.h"
#include "stager/changes/merge.h"
#include "stager/git/conventions.h"
#include "stager/history/view_edit.h"

namespace stage::stager {
namespace {

using store::Volume;

std::optional<std::string> drafted_text(const Draft& draft) {
  if (!draft.move.after || !draft.move.after->is_file()) return std::nullopt;
  return draft.source.bytes ? draft.source.bytes : read_text(draft.source.content());
}

bool will_have_directory(const Place& place, DraftSet& drafts) {
  const Draft* draft = drafts.find(place);
  return draft != nullptr ? draft->move.after && draft->move.after->is_directory()
                          : layer::is_directory(drafts.present(place));
}

}  // namespace

AppliedCommits::AppliedCommits(StagedCheckout& checkout, const Uncommitted& uncommitted)
    : checkout_(checkout), head_(checkout.head()), uncommitted_(uncommitted), staying_(checkout.moved_refs()) {
  std::vector<Commit> commits = checkout.own_commits();
  read_paths(checkout.git(), commits);
  const IndexEntries tree = read_tree(checkout.git(), head_.commit);
  for (const Commit& commit : commits) {
    for (const PathChange& change : commit.paths) {
      committed_[change.path] = tree.contains(change.path) ? tree.at(change.path) : IndexEntry();
    }
  }

  staying_.erase(head_.branch);
  staying_.erase(checkout.home().head());
  // A reftable or packed-refs holds many refs in one file, so the branch cannot leave the stage without the others.
  const GitFile packed(checkout.repository().snapshot(), join(checkout.home().directory.path, "packed-refs"));
  if (!checkout.repository().uses_reftable(GitSide::stage) && !packed.is_staged()) return;
  std::erase_if(staying_, [](const auto& ref) { return ref.first.starts_with("refs/remotes/"); });
  if (staying_.empty()) return;
  throw Error(fmt::format("the stage has also changed {}, which cannot stay behind alone; nothing was applied",
                          printable(short_ref_name(staying_.begin()->first))),
              "take all of its refs with a plain apply\nor make a branch with land --rebase, and merge that",
              ExitCode::conflict);
}

// The case: `git commit -a; git checkout HEAD~ -- a`. The file `a` then equals the workspace's, so the stage holds
// nothing for it, and after the apply the view would show the committed version again.
void AppliedCommits::require_nothing_taken_back(const Changes& changes, const std::vector<std::string>& merged,
                                                DraftSet& drafts) const {
  std::set<std::string_view> changed(merged.begin(), merged.end());
  for (const Change& change : changes) changed.insert({change.path, change.old_path});
  for (const auto& [path, entry] : committed_) {
    const Place place{Volume::workspace, path};
    if (changed.contains(path) || entry.mode == kSubmoduleMode || drafts.find(place) == nullptr) continue;
    if (!drafts.present(place)) continue;  // The agent added the file and deleted it; that stays staged.
    throw Error(
        fmt::format("the stage has committed a change to {}, and taken it back without a commit; nothing was applied",
                    printable(path)),
        fmt::format("in the stage, commit that too, or bring the change back: git checkout HEAD -- {}",
                    shell_quoted(path)),
        ExitCode::conflict);
  }
}

ObjectIds AppliedCommits::objects_in_use() {
  ObjectIds ids{*head_.commit};
  const std::string& name = checkout_.home().checkout;
  for (const PathChange& change : uncommitted_in_index(checkout_.repository(), GitSide::stage, name)) {
    if (change.new_mode != 0 && change.new_mode != kSubmoduleMode) ids.push_back(change.new_id);
  }
  return existing_objects(checkout_.git(), ids);
}

// True if a file leaves the stage, given its name in the git directory.
bool AppliedCommits::leaves(std::string_view name) const {
  const auto [checkout, inner] = split_checkout(name);
  const bool is_ours = checkout == checkout_.home().checkout;
  if (belongs_to_checkout(inner) || inner.starts_with("sharedindex.")) return is_ours;
  if (is_within(inner, "reftable")) return true;
  if (!checkout.empty()) return is_ours && (inner.empty() || inner == "logs");
  if (is_object_file(name) || is_within(name, "lfs")) return staying_.empty();
  if (is_within(name, "logs")) name = relative_to(name, "logs");
  return name.empty() || name == "packed-refs" || (is_within(name, "refs") && !staying_.contains(name));
}

void AppliedCommits::settle_git_files(const DraftSet& drafts, std::vector<Settlement>& settlements) const {
  const layer::Snapshot& snapshot = checkout_.repository().snapshot();
  const Place& directory = checkout_.home().directory;
  const layer::WantedView view(snapshot.state());
  for (const auto& [path, slot] : view.paths()) {
    if (path == directory.path || !is_within(path, directory.path) || path.ends_with(".lock")) continue;
    if (!leaves(relative_to(path, directory.path))) continue;
    const Place place{directory.volume, path};
    settlements.push_back(
        {.place = place, .before = shown_at(snapshot.state(), path), .merged = drafts.find(place) != nullptr});
  }
}

// Settles a committed path that has further, uncommitted edits in the view.
void AppliedCommits::settle_file(const std::string& path, const CheckedOutFiles& committed, DraftSet& drafts,
                                 layer::Area& area, std::vector<Settlement>& settlements) const {
  const layer::Snapshot& snapshot = checkout_.work_tree();
  Settlement settlement{{Volume::workspace, path}, shown_at(snapshot.state(), path)};
  const Draft* draft = drafts.find(settlement.place);
  if (draft == nullptr) return;
  const layer::Record* record = record_of(settlement.before);
  const auto old_text = S_ISREG(committed_.at(path).mode) ? read_text(committed.content(path)) : std::nullopt;
  const auto new_text = drafted_text(*draft);
  const bool has_own_file = record != nullptr && record->is_file() && !record->borrows();
  const auto edited = has_own_file ? read_text(layer::staged_content(snapshot, *record)) : std::nullopt;
  const auto merged = old_text && new_text && edited ? merge_plainly({*old_text, *new_text, *edited}) : std::nullopt;
  if (merged) {
    // Merge the user's lines into the view's file too, or the agent's next commit would revert them.
    settlement.taken = area.pack(*new_text);
    if (merged != edited) settlement.rest = area.pack(*merged);
  } else if (committed_.at(path).mode == 0) {
    settlement.applied = {std::nullopt, settlement.before.base};
  } else if (S_ISREG(committed_.at(path).mode) && committed.content(path).size <= kLargestText &&
             !committed.lfs_object(path)) {
    // Treat it as if a checkpoint with the committed version had been applied: that version becomes the base.
    const layer::Record then{.attributes = {.mode = committed_.at(path).mode}};
    settlement.applied = {with_content(then, area.pack(committed.content(path).read_all())), settlement.before.base};
    settlement.merged =
        draft->source.bytes ||
        !layer::same_bytes(draft->source.content ? draft->source.content() : std::nullopt, committed.content(path));
  } else {
    return;
  }
  settlements.push_back(std::move(settlement));
}

std::vector<Settlement> AppliedCommits::settlements(const Shipment& shipment, DraftSet& drafts, layer::Area& area) {
  const layer::State& state = checkout_.work_tree().state();
  IndexEntries edited;
  for (const auto& [path, entry] : uncommitted_.files) {
    if (committed_.contains(path) && S_ISREG(committed_.at(path).mode)) edited.emplace(path, committed_.at(path));
  }
  const CheckedOutFiles files(*checkout_.users(), shipment, *head_.commit, edited);

  std::vector<Settlement> settlements;
  std::set<std::string> directories;
  for (const auto& [path, entry] : committed_) {
    for (std::string_view above = path; !above.empty() && directories.emplace(above).second;) above = parent_of(above);
    const layer::Shown shown = shown_at(state, path);
    const bool is_directory = shown.record ? shown.record->is_directory() : entry.mode == kSubmoduleMode;
    if (uncommitted_.files.contains(path)) {
      settle_file(path, files, drafts, area, settlements);
    } else if ((shown.record || shown.base) && !is_directory && !uncommitted_.ignored.contains(path)) {
      const Place place{Volume::workspace, path};
      settlements.push_back({.place = place, .before = shown, .merged = drafts.find(place) != nullptr});
    }
  }
  // A directory leaves the stage if the view and the new workspace both have it, or both lack it.
  for (const std::string& path : directories) {
    const layer::Shown shown = shown_at(state, path);
    const Place place{Volume::workspace, path};
    const bool is_made = shown.record && shown.record->is_directory() && will_have_directory(place, drafts);
    const bool is_gone = !shown.record && shown.base && S_ISDIR(shown.base->version.attributes.mode) &&
                         !will_have_directory(place, drafts);
    const bool is_only_passed = is_made && shown.record->borrows() && shown.record->origin->path == path;
    if ((is_made && !is_only_passed) || is_gone) settlements.push_back({place, shown});
  }
  settle_git_files(drafts, settlements);
  std::ranges::stable_sort(settlements, {}, &Settlement::place);
  const auto same_place = [](const Settlement& one, const Settlement& other) { return one.place == other.place; };
  settlements.erase(std::unique(settlements.begin(), settlements.end(), same_place), settlements.end());
  area.sync();
  return settlements;
}

}  // namespace stage::stager

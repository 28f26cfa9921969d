#include "stager/apply/plan/reverts.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "layer/compare.h"
#include "stager/changes/merge.h"
#include "stager/git/binary.h"
#include "stager/git/checkouts.h"
#include "stager/git/queries.h"

namespace stage::stager {
namespace {

std::set<std::string> repositories_with_held_head(const layer::Snapshot& snapshot) {
  std::set<std::string> directories;
  snapshot.for_each_entry([&](const std::string& path, const layer::Record& record) {
    if (!record.owns(layer::kHeld) || stage::name_of(path) != "HEAD") return;
    if (auto directory = git_directory_of(snapshot, path)) directories.insert(std::move(*directory));
  });
  return directories;
}

// The commit that HEAD points to on one side. Returns nothing on a branch without commits.
RefValue commit_of(Refs& refs, const Checkout& checkout, RefValue Ref::*side) {
  const RefValue head = refs.compare(join(checkout.name, "HEAD")).*side;
  return branch_in(head).empty() ? head : refs.compare(branch_in(head)).*side;
}

// Finds the reverts in one held checkout.
class RevertFinder {
 public:
  RevertFinder(const Targets& work_tree, Refs& refs, const Checkout& checkout)
      : work_tree_(work_tree), snapshot_(work_tree.snapshot()), refs_(refs), checkout_(checkout) {}

  void add_to(Reverts& reverts) {
    const CheckoutHead users = users_head(refs_, checkout_);
    const RefValue held = commit_of(refs_, checkout_, &Ref::base);
    if (held == users.commit || !names_object(users.commit.value_or("")) || (held && !names_object(*held))) return;
    // If the stage's HEAD already includes the user's commits, the agent has seen them and reverts them on purpose.
    const RefValue staged = commit_of(refs_, checkout_, &Ref::stage);
    if (refs_.contains(staged, users.commit) && !refs_.contains(held, users.commit)) return;

    const GitFile index = refs_.file(join(checkout_.name, "index"));
    rows_ = parse_index(index, index.in_view()).value_or(Index()).rows;
    const std::string reason = fmt::format(
        "would take back what you have committed {}; to git in the stage that was an uncommitted edit", users.shown());
    for (const PathChange& change : paths_between(refs_.repository(), held, users.commit)) {
      const Target* target = work_tree_.find(join(*checkout_.top, change.path));
      if (target == nullptr || target->moved_from != nullptr || target->moved_to != nullptr) continue;
      if (is_taken_back(change, *target)) {
        reverts[target] = {reason};
      } else if (auto old_text = text_partly_restored(change, *target)) {
        reverts[target] = {reason, std::move(old_text)};
      }
    }
  }

 private:
  bool is_taken_back(const PathChange& change, const Target& target) const {
    if (target.had_directory() || target.gets_directory()) return false;
    if (change.old_mode == 0) return target.record == nullptr && target.present;
    if (target.record == nullptr || (change.new_mode != 0 && !target.present)) return false;
    // Git records the mtime of each file that it writes in the index. A matching mtime proves that the file is git's
    // old version, whatever its type, size or filter.
    const auto row = std::ranges::lower_bound(rows_, change.path, {}, &IndexRow::path);
    return row != rows_.end() && row->path == change.path && row->id == change.old_id && row->mode == change.old_mode &&
           !target.record->borrows() && row->mtime == target.change->attributes.mtime;
  }

  // If applying the file would revert lines that the user has committed, returns its text from before those commits.
  std::optional<std::string> text_partly_restored(const PathChange& change, const Target& target) {
    if (!S_ISREG(change.old_mode) || !S_ISREG(change.new_mode) || change.old_id == change.new_id) return std::nullopt;
    if (target.change->kind != Kind::modified || !target.record->is_file() || target.record->borrows())
      return std::nullopt;
    const auto present = read_text(workspace_content(snapshot_.workspace(), target.path));
    const auto staged = read_text(staged_content(snapshot_, *target.record));
    if (!present || !staged) return std::nullopt;
    // If the stage edited the file before the user did, an ordinary merge keeps the user's lines.
    const auto base = target.base != nullptr ? read_text(kept_text(snapshot_, *target.base)) : std::nullopt;
    std::string old_text = blob(change.old_id);
    if (!base || base == old_text) return std::nullopt;
    const std::string new_text = blob(change.new_id);
    const auto lacks_commits = [&](const std::string& text) {
      return merge_favouring_stage({old_text, new_text, text}) != text;
    };
    const std::string applied = merge_favouring_stage({*base, *present, *staged});
    return lacks_commits(applied) && !lacks_commits(*present) ? std::optional(std::move(old_text)) : std::nullopt;
  }

  std::string blob(const std::string& id) { return refs_.repository().objects().run({"cat-file", "blob", id}); }

  const Targets& work_tree_;
  const layer::Snapshot& snapshot_;
  Refs& refs_;
  const Checkout& checkout_;
  std::vector<IndexRow> rows_;  // the entries of the view's index
};

void add_reverts(const Targets& work_tree, const layer::Snapshot& git_volume, Reverts& reverts) {
  for (const std::string& directory : repositories_with_held_head(git_volume)) {
    try {
      Refs refs(git_volume, directory);
      for (const Checkout& checkout : checkouts_of(git_volume, directory)) {
        const layer::Record* head = git_volume.state().find(join(directory, join(checkout.name, "HEAD")));
        if (head != nullptr && head->owns(layer::kHeld) && checkout.top && checkout.in_workspace)
          RevertFinder(work_tree, refs, checkout).add_to(reverts);
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): files can be applied whatever state git is in
    }
  }
}

}  // namespace

Reverts find_reverts(const Targets& work_tree, const std::vector<const layer::Snapshot*>& volumes) {
  Reverts reverts;
  for (const layer::Snapshot* volume : volumes) add_reverts(work_tree, *volume, reverts);
  return reverts;
}

}  // namespace stage::stager

// Updates the checkouts between git commands: holds those that changed without our noticing, and lets the others follow
// the workspace again.

#include <algorithm>

#include "stager/git/view/checkouts.h"
#include "stager/git/view/earlier_head.h"

namespace stage::stager {

// True if the user is on a branch that the stage has moved to another commit. The user's index then does not match that
// branch in the view.
bool HeldCheckouts::has_other_users_branch(const CheckoutPaths& checkout) const {
  const std::string name = branch_named_by(files_.in_workspace(checkout.own("HEAD")));
  return !name.empty() && state_.is_ref_changed(checkout, name) &&
         state_.ref_in_view(checkout, name) != state_.ref_in_workspace(checkout, name);
}

// True in this case: the agent commits on `fix` and switches back to `main`, and later the user switches to `fix`.
bool HeldCheckouts::has_switched_to_staged_branch(const CheckoutPaths& checkout) {
  const std::string path = checkout.own("HEAD");
  if (files_.is_staged(path) || !has_other_users_branch(checkout) || state_.is_index_changed(checkout)) return false;
  std::string staged = checkout.shared(branch_named_by(files_.in_workspace(path)));
  while (!staged.empty() && !files_.record(staged)) staged = std::string(parent_of(staged));
  const auto record = files_.record(staged);
  const auto head = files_.workspace().stat(path);
  return record && head && head->attributes.ctime > record->attributes.ctime;
}

std::vector<std::string> HeldCheckouts::index_files(const CheckoutPaths& checkout) const {
  // If index.lock exists, a running git may have written a new shared index for the index that it is about to put in
  // place. Leave that one out.
  const bool is_locked = files_.record(checkout.own("index.lock")).has_value();
  std::vector<std::string> paths;
  for (const std::string& name : files_.staged_names(checkout.directory)) {
    const std::string path = checkout.own(name);
    if (name == "index" || (name.starts_with("sharedindex.") && (!is_locked || files_.base(path))))
      paths.push_back(path);
  }
  return paths;
}

bool HeldCheckouts::catch_up(const CheckoutPaths& checkout) {
  if (is_held(checkout)) {
    forget_operations_that_both_ended(checkout);
    return false;
  }
  const std::string path = checkout.own("index");
  const auto index = files_.record(path);
  if (index && index->owns(layer::kHeld) && files_.record(path + ".lock")) return false;

  Moment now(files_.workspace());
  if (has_switched_to_staged_branch(checkout)) {
    // Detach the view's HEAD at the user's commit, since the branch's name means the stage's commit there.
    const auto commit = state_.ref_in_workspace(checkout, branch_named_by(now.read(checkout.own("HEAD"))));
    if (commit) now.put(checkout.own("HEAD"), commit);
    files_.holder().release(index_files(checkout));
    hold(checkout, now);
    return true;
  }
  if (state_.is_changed(checkout)) {
    if (index) recover_earlier_head(files_, checkout, now);
    hold(checkout, now);
    return false;
  }
  if (index && !files_.is_outdated(path)) return false;
  files_.holder().release(index_files(checkout));
  return index.has_value();
}

// Drops the stage's copies of a checkout's files. A reflog or ORIG_HEAD that the stage has changed stays, since it may
// be the only way back to a commit.
void HeldCheckouts::release(const CheckoutPaths& checkout, const PathSet& members) {
  std::vector<std::string> paths = index_files(checkout);
  for (const std::string& root : members) {
    if (root == checkout.own("index") || root.ends_with(".lock") || !is_within(root, checkout.directory)) continue;
    const std::string_view name = relative_to(root, checkout.directory);
    if (name.starts_with("refs/heads/") || name.starts_with("logs/refs/")) continue;
    const auto is_changed = [&](const std::string& path) { return files_.is_changed(path); };
    if (name == "reftable" || std::ranges::none_of(files_.staged_files(root), is_changed)) paths.push_back(root);
  }
  files_.holder().release(paths);
}

// The case: the user stops in a rebase, and then both sides finish it. If the old rebase-merge files stayed as the
// stage's base, and the agent started the same rebase again, the new files would equal that base and be dropped as no
// change.
void HeldCheckouts::forget_operations_that_both_ended(const CheckoutPaths& checkout) {
  std::vector<std::string> paths;
  for (const std::string_view name : kOperationNames) {
    std::string path = checkout.own(name);
    if (files_.base(path) && !files_.record(path) && !files_.workspace().stat(path)) paths.push_back(std::move(path));
  }
  files_.holder().release(paths);
}

bool HeldCheckouts::let_go_of_left_branches() {
  PathSet needed;
  add_masks(needed);
  const auto is_needed = [&](const std::string& path) {
    return std::ranges::any_of(needed, [&](const std::string& root) { return is_within(path, root); });
  };
  std::vector<std::string> files;
  files_.holder().inspect([&](const layer::State& state) {
    for (const std::string_view root : {"refs", "logs/refs"}) {
      visit_records(state, join(repository_, root), [&](const std::string& path, const layer::Record& record) {
        if (record.owns(layer::kHeld) && !record.is_directory()) files.push_back(path);
        return true;
      });
    }
  });
  std::erase_if(files, [&](const std::string& path) { return is_needed(path) || files_.is_changed(path); });
  files_.holder().release(files);
  return !files.empty();
}

// The case: the agent runs `git add`, the user commits a file, and the agent runs `git reset --hard`. HEAD, the branch
// and the index are back as they were, but the reset has also staged the old version of the user's file. If the view
// followed the user's HEAD again, the agent's next commit would revert that file. So the checkout stays held.
bool HeldCheckouts::stays_for_contested_file(const CheckoutPaths& checkout,
                                             std::map<CheckoutPaths, ContestedFile>& known) {
  if (!state_.has_user_moved(checkout)) return false;
  if (auto earlier = known.extract(checkout); earlier && earlier.mapped().is_as_found(files_)) {
    contested_.insert(std::move(earlier));
    return true;
  }
  auto file = find_contested_file(files_, checkout);
  if (!file) return false;
  if (files_.volume() == store::Volume::workspace) contested_.emplace(checkout, std::move(*file));
  return true;
}

bool HeldCheckouts::has_contested_file_changed() const {
  return std::ranges::any_of(contested_, [&](const auto& entry) { return !entry.second.is_as_found(files_); });
}

bool HeldCheckouts::tidy(const std::function<void()>& unmask) {
  const std::vector<CheckoutPaths> checkouts = files_.checkouts_of(repository_);
  std::erase_if(held_, [&](const auto& entry) { return std::ranges::count(checkouts, entry.first) == 0; });
  bool shows_more = false;
  for (const CheckoutPaths& checkout : checkouts) shows_more |= catch_up(checkout);

  std::set<CheckoutPaths> needed;
  auto contested = std::exchange(contested_, {});
  for (const auto& [checkout, held] : held_) {
    if (needed.contains(checkout)) continue;
    const bool has_own_work = state_.is_changed(checkout) && !state_.is_committed_by_user(checkout);
    if (!has_own_work && !has_other_users_branch(checkout) && !stays_for_contested_file(checkout, contested)) continue;
    for (const CheckoutPaths& member : group_of(checkout)) needed.insert(member);
  }
  Moment now(files_.workspace());
  for (const CheckoutPaths& checkout : needed) hold_one(checkout, now, std::nullopt);

  std::map<CheckoutPaths, PathSet> released;
  for (const auto& [checkout, held] : held_) {
    if (!needed.contains(checkout)) released.emplace(checkout, held.masks);
  }
  for (const auto& [checkout, masks] : released) held_.erase(checkout);
  unmask();
  for (const auto& [checkout, masks] : released) release(checkout, masks);
  return let_go_of_left_branches() || shows_more || !released.empty();
}

}  // namespace stage::stager

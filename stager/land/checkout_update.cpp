#include "stager/land/checkout_update.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "layer/compare.h"
#include "stager/git/conventions.h"

namespace stage::stager {
namespace {

Place in_work_tree(std::string_view path) {
  return {store::Volume::workspace, std::string(path)};
}

// Returns whether the file is to be executable, or nullopt if the commits leave its mode alone, so that it keeps the
// user's.
std::optional<bool> wanted_mode(const PathChange& change) {
  return change.old_mode == change.new_mode ? std::nullopt : std::optional((change.new_mode & S_IXUSR) != 0);
}

}  // namespace

CheckoutUpdate::CheckoutUpdate(StagedCheckout& checkout, const Shipment& shipment, OnConflict on_conflict,
                               DraftSet& drafts)
    : checkout_(checkout),
      users_(*checkout.users()),
      shipment_(shipment),
      on_conflict_(on_conflict),
      drafts_(drafts),
      index_place_(inside(users_.home().directory, join(users_.home().checkout, "index"))),
      index_file_(join(resolve_what_exists(scratch_.path()), "index")),
      git_(with_index(users_, shipment, index_file_)) {}

CheckoutUpdate::Outcome CheckoutUpdate::run(const RefValue& from, const std::string& to,
                                            const HasUsersEdit& has_users_edit) {
  std::vector<PathChange> changes = paths_between(shipment_.git(), from, to);
  outcome_.files = changes.size();
  plan_index(changes);
  std::erase_if(changes, [&](const PathChange& change) { return only_in_index_.contains(change.path); });
  IndexEntries old_files;
  IndexEntries new_files;
  for (const auto& [path, old_mode, new_mode, old_id, new_id] : changes) {
    if (old_mode != 0 && old_mode != kSubmoduleMode) old_files[path] = {old_mode, old_id};
    if (new_mode != 0 && new_mode != kSubmoduleMode) new_files[path] = {new_mode, new_id};
  }
  old_files_.emplace(users_, shipment_, from.value_or(to), old_files);
  new_files_.emplace(users_, shipment_, to, new_files);

  // Handle the deletions first, since a deleted file may be in the way of a new one.
  std::stable_partition(changes.begin(), changes.end(), [](const PathChange& change) { return change.new_mode == 0; });
  for (const PathChange& change : changes) update(change, has_users_edit);
  for (const PathChange& change : changes) {
    if (change.new_mode != 0) break;
    drafts_.remove_empty_directories(
        in_work_tree(change.old_mode == kSubmoduleMode ? change.path : parent_of(change.path)), "");
  }
  if (outcome_.conflicts.empty() && !index_edits_.empty()) draft_index();
  return std::move(outcome_);
}

// Copies the user's index and reads it. The copy keeps the index's mtime, which git needs to spot "racily clean"
// entries, written too soon after their files to be trusted.
IndexEntries CheckoutUpdate::read_users_index() {
  if (const auto content = drafts_.content(index_place_)) {
    const Fd copy = open_at(AT_FDCWD, index_file_, O_WRONLY | O_CREAT | O_EXCL);
    content->copy_to(copy.get());
    give_times(copy.get(), drafts_.present(index_place_)->attributes, index_file_);
  }
  IndexEntries index = read_index(git_);
  for (const auto& [path, entry] : index) {
    if (!entry.unmerged) continue;
    throw Error(fmt::format("{} has a conflict in your index; nothing was applied", printable(path)),
                "settle it, then try again", ExitCode::conflict);
  }
  return index;
}

void CheckoutUpdate::plan_index(const std::vector<PathChange>& changes) {
  const IndexEntries index = read_users_index();
  IndexEntries added;
  for (const auto& [path, old_mode, new_mode, old_id, new_id] : changes) {
    if (new_mode != 0 && !index.contains(path)) added[path] = {new_mode, new_id};
  }
  const std::set<std::string> outside = outside_sparse_checkout(users_, shipment_, added);
  for (const auto& [path, old_mode, new_mode, old_id, new_id] : changes) {
    const IndexEntry indexed = index.contains(path) ? index.at(path) : IndexEntry();
    const bool is_absent = !drafts_.present(in_work_tree(path));
    const IndexEntry wanted{new_mode, new_id, false, indexed.is_left_out || (is_absent && outside.contains(path))};
    if (wanted.is_left_out && is_absent) only_in_index_.insert(path);
    if (indexed == wanted) continue;
    index_edits_[path] = wanted;
    if (indexed == IndexEntry{old_mode, old_id} || on_conflict_ == OnConflict::stage) continue;
    // If the work tree has the version that the user added to the index, nothing is lost: it is merged there.
    const bool is_in_work_tree = S_ISREG(indexed.mode) && drafts_.content(in_work_tree(path)) &&
                                 git_.line(without_lfs({"hash-object", "--", path})) == indexed.id;
    if (is_in_work_tree) continue;
    outcome_.conflicts.push_back({path, "has a change in your index, and the commits change it too"});
    only_in_index_.insert(path);
  }
}

void CheckoutUpdate::draft_index() {
  update_index(git_, index_edits_);
  outcome_.index_listing = digest_of_listing(git_);
  drafts_.write_in_git(index_place_, read_to_end(open_at(AT_FDCWD, index_file_, O_RDONLY).get()));
}

// True if the work tree has that version of a file, whatever its permissions.
bool CheckoutUpdate::holds(const std::string& path, uint32_t mode, const std::string& id,
                           const CheckedOutFiles& files) {
  const Place place = in_work_tree(path);
  const auto& present = drafts_.present(place);
  if (mode == 0 || mode == kSubmoduleMode) return !present || S_ISDIR(present->attributes.mode);
  if (!present || layer::type_of(*present) != (mode & S_IFMT)) return false;
  if (S_ISLNK(mode)) return drafts_.roots()[place.volume].read_link(path) == files.link_target(path);
  const auto content = drafts_.content(place);
  if (layer::same_bytes(content, files.content(path))) return true;
  if (const auto object = files.lfs_object(path)) return is_lfs_object(*content, *object);
  // The bytes may differ and still be the same blob to git, as with other line ends.
  return git_.line(without_lfs({"hash-object", "--", path})) == id;
}

Source CheckoutUpdate::source_of(const std::string& path) {
  const auto name = new_files_->lfs_object(path);
  if (auto object = name ? shipment_.lfs_object(*name) : std::nullopt) return std::move(*object);
  if (name) {
    outcome_.notes.push_back(fmt::format("{} is only an LFS pointer until you run git lfs pull", printable(path)));
  }
  return source_in_file(new_files_->file(path));
}

bool CheckoutUpdate::stage_wins(const std::string& path, std::string reason) {
  if (on_conflict_ == OnConflict::stage) return true;
  if (on_conflict_ == OnConflict::workspace) {
    outcome_.notes.push_back(
        fmt::format("{} stays as you have it, so git commit -a would take the commits' change back", printable(path)));
  } else {
    outcome_.conflicts.push_back({path, std::move(reason)});
  }
  return false;
}

void CheckoutUpdate::update(const PathChange& change, const HasUsersEdit& has_users_edit) {
  const std::string& path = change.path;
  if (change.old_mode == kSubmoduleMode || change.new_mode == kSubmoduleMode) note_submodule(change);
  const bool keeps_bytes = change.old_id == change.new_id && S_ISREG(change.old_mode) && S_ISREG(change.new_mode);
  if (holds(path, change.old_mode, change.old_id, *old_files_)) return take(change);
  const auto& present = drafts_.present(in_work_tree(path));
  if (holds(path, change.new_mode, change.new_id, *new_files_) ||
      (keeps_bytes && drafts_.content(in_work_tree(path)))) {
    const auto is_executable = S_ISREG(change.new_mode) ? wanted_mode(change) : std::nullopt;
    if (!is_executable || *is_executable == ((present->attributes.mode & S_IXUSR) != 0)) return;
    const auto content = [&drafts = drafts_, path] { return drafts.content(in_work_tree(path)); };
    drafts_.write(in_work_tree(path), {.content = content}, is_executable);
    return;
  }
  const bool has_edit = has_users_edit(change);
  if (merge(change, has_edit)) return;
  if (has_edit) return take(change);
  const char* yours = !present ? "is deleted" : change.old_mode == 0 ? "is untracked" : "has uncommitted edits";
  const char* theirs = change.new_mode == 0 ? "delete" : change.old_mode == 0 ? "add" : "change";
  if (stage_wins(path, fmt::format("{} in the workspace, and the commits {} it", yours, theirs))) take(change);
}

// Tells the user to update a submodule. As after `git pull`, its own checkout is not moved.
void CheckoutUpdate::note_submodule(const PathChange& change) {
  outcome_.notes.push_back(
      change.new_mode == kSubmoduleMode
          ? fmt::format("the commits move the submodule {}; check that out with git submodule update --init",
                        printable(change.path))
          : fmt::format("the commits remove the submodule {}; its files stay", printable(change.path)));
}

// Merges the user's uncommitted edit with the commits' change. Returns false if there is no text to merge, or if the
// merge conflicts and the commits include that edit already.
bool CheckoutUpdate::merge(const PathChange& change, bool has_edit) {
  const std::string& path = change.path;
  if (!S_ISREG(change.new_mode) || (change.old_mode != 0 && !S_ISREG(change.old_mode))) return false;
  if (new_files_->lfs_object(path)) return false;
  const auto users = read_text(drafts_.content(in_work_tree(path)));
  const auto theirs = read_text(new_files_->content(path));
  const auto base = change.old_mode != 0 ? read_text(old_files_->content(path)) : std::nullopt;
  if (!users || !theirs || (change.old_mode != 0 && !base)) return false;
  if (!base && (has_edit || on_conflict_ != OnConflict::markers)) return false;
  Merged merged =
      merge_text(checkout_.work_tree(), path, {base, *users, *theirs}, has_edit ? OnConflict::stop : on_conflict_);
  if (!merged.refusal.empty() || (has_edit && !merged.clean)) return false;
  if (!merged.clean && on_conflict_ != OnConflict::markers) {
    stage_wins(path, "has uncommitted edits in the workspace, on lines that the commits change");
    return true;
  }
  if (merged.text != *theirs) (merged.clean ? outcome_.merged : outcome_.with_markers).push_back(path);
  if (on_conflict_ != OnConflict::stage && !merged.is_drivers) outcome_.kept_edits.push_back(in_work_tree(path));
  drafts_.write(in_work_tree(path), {.bytes = std::move(merged.text)}, wanted_mode(change));
  return true;
}

void CheckoutUpdate::take(const PathChange& change) {
  const Place place = in_work_tree(change.path);
  const auto& present = drafts_.present(place);
  const bool is_file = present && S_ISREG(present->attributes.mode);
  if ((change.new_mode == 0 || change.new_mode == kSubmoduleMode) && !layer::is_directory(present))
    drafts_.remove(place);
  if (change.new_mode == 0) return;
  const bool has_room = change.new_mode == kSubmoduleMode ? drafts_.make_directory(place)
                        : S_ISLNK(change.new_mode)
                            ? drafts_.write_symlink(place, new_files_->link_target(change.path))
                            : drafts_.write(place, source_of(change.path),
                                            is_file ? wanted_mode(change) : (change.new_mode & S_IXUSR) != 0);
  if (!has_room)
    outcome_.conflicts.push_back({change.path, "is added by the commits, and files of yours are in its way"});
}

}  // namespace stage::stager

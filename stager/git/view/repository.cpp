#include "stager/git/view/repository.h"

#include <algorithm>

#include "stager/git/kept_objects.h"
#include "stager/git/view/new_refs.h"

namespace stage::stager {
namespace {

// How often to poll for the user's git. No inotify watch covers a workspace directory that the view has not looked
// into, or has deleted.
constexpr int64_t kPollDelayNs = 300'000'000;

}  // namespace

MountedRepository::MountedRepository(MountedGitFiles& files, ObjectKeeper& keeper, std::string path,
                                     std::function<void()> apply_masks)
    : files_(files),
      keeper_(keeper),
      path_(std::move(path)),
      apply_masks_(std::move(apply_masks)),
      checkouts_(files, path_),
      packed_refs_(files, path_) {}

void MountedRepository::add_masks(PathSet& masks) const {
  checkouts_.add_masks(masks);
  packed_refs_.add_masks(masks);
}

void MountedRepository::review() {
  readings_.clear();
  reviewed_ = Time::now();
  deleting_since_.reset();
  deleted_paths(&deleting_since_);
  if (files_.is_shared(path_)) {
    checkouts_.load();
    apply_masks_();
  }
  settle();
}

bool MountedRepository::tick(bool workspace_has_changed) {
  const bool has_processes = processes_.forget_ended();
  std::erase_if(readings_, [&](const auto& entry) { return !processes_.knows(entry.first); });
  const auto polls = [&] { return has_deletions_ || packed_refs_.is_needed(); };
  is_due_ = is_due_ || workspace_has_changed || checkouts_.has_contested_file_changed();
  if (polls() && monotonic_ns() >= next_poll_ns_) {
    next_poll_ns_ = monotonic_ns() + kPollDelayNs;
    const Time last_use = files_.last_use(path_);
    is_due_ = std::exchange(last_use_, last_use) != last_use || is_due_;
  }
  if (is_due_) settle();
  return has_processes || is_due_ || polls() || checkouts_.has_contested_file();
}

void MountedRepository::finish() {
  processes_.forget_all();
  readings_.clear();
  if (is_due_) settle();
}

void MountedRepository::settle() {
  is_due_ = true;
  if (processes_.is_busy(Activity::writes)) return;
  is_due_ = false;
  if (!files_.is_shared(path_)) {
    checkouts_.forget();
    packed_refs_.forget();
    has_deletions_ = false;
    return apply_masks_();
  }
  merge_packed_refs();
  if (processes_.is_busy(Activity::reads)) {
    // Release no checkout yet: a running git that has read a held index may still write it.
    for (const CheckoutPaths& checkout : files_.checkouts_of(path_)) shows_more_ |= checkouts_.catch_up(checkout);
    is_due_ = true;
  } else {
    shows_more_ |= checkouts_.tidy(apply_masks_);
    shows_more_ |= show_users_new_refs(files_, path_);
  }
  merge_packed_refs();
  undelete_if_needed();

  bool keeps = false;
  files_.holder().inspect([&](const layer::State& state) { keeps = needs_kept_objects(state, path_); });
  keep_objects(keeps);
  show_lost_boundaries();
}

// Adds the boundary commits of the kept history to the view's `shallow`. The file is staged with itself as its base, so
// it does not count as a change.
void MountedRepository::show_lost_boundaries() {
  const std::string path = join(path_, "shallow");
  if (files_.is_changed(path)) return;
  const std::string lost = keeper_.shows(path_) ? keeper_.lost_boundaries(files_.workspace(), path_) : "";
  if (lost.empty()) {
    if (files_.is_staged(path)) files_.holder().release({path});
    return;
  }
  std::string bytes = files_.in_workspace(path).value_or("") + lost;
  if (bytes != files_.in_view(path))
    files_.holder().hold({made_up_file(files_.workspace(), path, std::move(bytes)).copy()}, {});
}

void MountedRepository::merge_packed_refs() {
  // Wait for a running `git pack-refs`, which goes on to delete each loose ref that it has packed.
  if (!processes_.is_busy(Activity::packs_refs))
    shows_more_ |= packed_refs_.run(checkouts_.held_branches(), processes_.is_busy(Activity::reads));
  is_due_ = is_due_ || packed_refs_.is_unfinished();
  apply_masks_();
}

void MountedRepository::keep_objects(bool keeps) {
  if (keeper_.show(path_, keeps)) {
    for (const std::string_view objects : {"objects", "lfs/objects"}) files_.holder().forget_tree(join(path_, objects));
  }
  if (keeps) keeper_.keep_soon(path_);
}

// Returns the objects that the stage has deleted, and the deleted directories of objects, refs and reflogs. `oldest`
// gets the earliest ctime among the directories that contained them.
std::vector<std::string> MountedRepository::deleted_paths(std::optional<Time>* oldest) {
  std::vector<std::string> paths;
  files_.holder().inspect([&](const layer::State& state) {
    for (const std::string_view root : {"objects", "refs", "logs"}) {
      visit_claims(state, join(path_, root), [&](const std::string& path, const layer::Base& base) {
        const bool is_directory = S_ISDIR(base.version.attributes.mode);
        const layer::Record* record = state.find(path);
        if (record != nullptr ? !is_directory || !record->is_directory() || record->origin
                              : !is_directory && root != "objects") {
          return;
        }
        // Skip a directory that a ref has replaced, as refs/heads/a may replace refs/heads/a/.
        std::string_view above = parent_of(path);
        while (!above.empty() && state.find(above) == nullptr) above = parent_of(above);
        const layer::Record* around = state.find(above);
        if (around == nullptr || !around->is_directory()) return;
        paths.push_back(path);
        const Time changed = around->attributes.ctime;
        if (oldest != nullptr) *oldest = std::min(oldest->value_or(changed), changed);
      });
    }
  });
  return paths;
}

// Undoes the deletions of the agent's `git gc` once the user has used git. That gc deleted the objects which no ref or
// index in the view needed, but the user's new refs may need them, or may lie in a directory that it removed as empty.
void MountedRepository::undelete_if_needed() {
  const bool is_needed = deleting_since_ && (shows_more_ || files_.last_use(path_) >= *deleting_since_);
  shows_more_ = false;
  if (!deleting_since_ || (has_deletions_ && !is_needed)) return;
  const std::vector<std::string> paths = deleted_paths();
  if (is_needed) files_.holder().undelete(path_, paths);
  has_deletions_ = !is_needed && !paths.empty();
  // Keep the time while a command is still running, since it may delete more.
  if (!has_deletions_ && !processes_.is_busy(Activity::writes)) deleting_since_.reset();
}

}  // namespace stage::stager

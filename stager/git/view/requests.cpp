// What a MountedRepository does while a request waits.

#include <algorithm>
#include <chrono>
#include <thread>

#include "stager/git/view/repository.h"

namespace stage::stager {
namespace {

using Kind = layer::ComingChange::Kind;

constexpr std::string_view kLock = ".lock";
constexpr std::string_view kPackedRefs = "packed-refs";
constexpr std::string_view kTableList = "reftable/tables.list";
// How many of the branches that a thread reads are remembered. `git switch` reads the present branch and the next. `git
// branch` reads them all, but switches to none.
constexpr int kMostBranchesRead = 4;
// The steps of one git command follow each other within this time.
constexpr int64_t kBetweenStepsMs = 15;
constexpr auto kWaitForUser = std::chrono::milliseconds(3);
constexpr int kMostWaitsForUser = 80;

}  // namespace

bool MountedRepository::minds_open_of(std::string_view path) {
  const Name name = name_of(path);
  return name == "index" || name == "HEAD" || name == kPackedRefs || name == "tables.list" || name == "shallow" ||
         path.find("refs/heads/") != std::string_view::npos;
}

Readings& MountedRepository::readings_of(pid_t thread) {
  return readings_.try_emplace(thread, files_.workspace()).first->second;
}

Moment MountedRepository::moment_of(const CheckoutPaths& checkout) {
  Moment moment(files_.workspace());
  checkouts_.remember(checkout, moment);
  return moment;
}

void MountedRepository::before_open(const GitPlace& place, pid_t thread, layer::Sign sign) {
  const std::string path = place.checkout.own(place.name);
  if (sign == layer::Sign::read && (place.name == "shallow" || place.name == "HEAD")) return;
  if (place.name == "shallow") {
    if (!processes_.is_busy(Activity::writes)) show_lost_boundaries();
    return;
  }
  if (place.name == "HEAD") {
    // Git opens HEAD first, so wait for the user's git here. If we waited only at the index, git could by then have
    // read a branch that does not match it.
    wait_for_user(place.checkout);
    if (has_deletions_) undelete_if_needed();
    return;
  }
  processes_.note(thread, Activity::reads);
  Readings& readings = readings_of(thread);
  if (sign == layer::Sign::read) return confirm_lookup(place, readings);
  if (!(sign == layer::Sign::open ? note_reading(place, readings) : note_lookup(place, readings))) return;
  if (shows_more_ && has_deletions_) undelete_if_needed();
  // Refresh the view's file, so that the thread reads nothing older than what was just noted.
  files_.holder().catch_up(path);
}

// Remembers the workspace's files as they are when the thread opens this one. Returns false if there was nothing to
// remember.
bool MountedRepository::note_reading(const GitPlace& place, Readings& readings) {
  const std::string path = place.checkout.own(place.name);
  if (place.name == "index") {
    if (auto moment = prepare_index(place.checkout))
      readings.earlier_checkout = std::exchange(readings.checkout, std::move(moment));
  } else if (place.name == kPackedRefs) {
    if (is_due_ || packed_refs_.is_needed()) merge_packed_refs();
    readings.refs.forget(path);
    readings.refs.files_at(path);
  } else if (place.name == kTableList) {
    if (checkouts_.is_held(place.checkout) || !files_.record(path + std::string(kLock))) return false;
    readings.stack = moment_of(place.checkout);
  } else if (place.name.starts_with("refs/heads/") && readings.branches_read++ < kMostBranchesRead) {
    readings.refs.files_at(path);
  } else {
    return false;
  }
  return true;
}

// Like note_reading(), for a lookup. A lookup may be for a stat, or for the rename that replaces the file, and not for
// a read. If it counted as one, work that is based on an older version would seem to revert the user's. So it replaces
// an earlier reading only once a read confirms it.
bool MountedRepository::note_lookup(const GitPlace& place, Readings& readings) {
  const std::string path = place.checkout.own(place.name);
  if (place.name.ends_with(kLock)) return false;
  if (place.name.starts_with("refs/heads/")) return readings.refs.has_taken(path) || note_reading(place, readings);
  readings.lookups.erase(path);
  Readings found(files_.workspace());
  if (!note_reading(place, found)) return false;
  std::optional<Moment> moment = place.name == "index"      ? std::move(found.checkout)
                                 : place.name == kTableList ? std::move(found.stack)
                                                            : std::optional(std::move(found.refs));
  if (!moment) return true;
  readings.lookups.emplace(path, std::move(*moment));
  const bool is_first = place.name == "index"      ? !readings.checkout
                        : place.name == kTableList ? !readings.stack
                                                   : !readings.refs.has_taken(path);
  if (is_first) confirm_lookup(place, readings);
  return true;
}

void MountedRepository::confirm_lookup(const GitPlace& place, Readings& readings) {
  const std::string path = place.checkout.own(place.name);
  auto lookup = readings.lookups.extract(path);
  if (!lookup) return;
  if (place.name == "index") {
    readings.earlier_checkout = std::exchange(readings.checkout, std::move(lookup.mapped()));
  } else if (place.name == kTableList) {
    readings.stack = std::move(lookup.mapped());
  } else {
    readings.refs.take_from(lookup.mapped(), path);
  }
}

// True if the user's git seems to be in the middle of a command. `git commit -a` moves the branch and then the index,
// and `git switch` the index and then HEAD; in between, the three do not match.
bool MountedRepository::is_user_midway(const CheckoutPaths& checkout) const {
  const layer::Workspace& workspace = files_.workspace();
  const auto written = [&](const std::string& path) {
    const auto version = workspace.stat(path);
    return version ? version->attributes.ctime.unix_ms() : 0;
  };
  const int64_t now = Time::now().unix_ms();
  const auto is_recent = [&](int64_t time, int64_t span) { return time <= now && now - time < span; };
  if (is_recent(written(checkout.own("index")), kBetweenStepsMs)) return true;
  // Ignore a lock older than this: git is waiting for the user's editor, or has crashed.
  constexpr int64_t kLockedMs = 1000;
  const int64_t locked = written(checkout.own("index.lock"));
  if (locked == 0) return is_recent(written(checkout.own("HEAD.lock")), kLockedMs);
  const std::string branch = branch_named_by(files_.in_workspace(checkout.own("HEAD")));
  const int64_t moved = std::max({written(checkout.own("HEAD")), written(checkout.shared(kTableList)),
                                  branch.empty() ? 0 : written(checkout.shared(branch))});
  return moved >= locked && is_recent(moved, kLockedMs);
}

void MountedRepository::wait_for_user(const CheckoutPaths& checkout) const {
  for (int waits = 0; waits < kMostWaitsForUser && !checkouts_.is_held(checkout) && is_user_midway(checkout); ++waits)
    std::this_thread::sleep_for(kWaitForUser);
}

// Called before the index is read. Returns the workspace's checkout as it is now, or nullopt if the checkout is held.
std::optional<Moment> MountedRepository::prepare_index(const CheckoutPaths& checkout) {
  wait_for_user(checkout);
  const std::string path = checkout.own("index");
  const bool may_be_behind = is_due_ || keeper_.shows(path_) || (files_.is_staged(path) && files_.is_outdated(path));
  if (may_be_behind && !checkouts_.is_held(checkout)) {
    shows_more_ |= checkouts_.catch_up(checkout);
    if (checkouts_.is_held(checkout)) apply_masks_();
  }
  return checkouts_.is_held(checkout) ? std::nullopt : std::optional(moment_of(checkout));
}

void MountedRepository::before_change(const GitPlace& place, const layer::ComingChange& change) {
  const std::string& name = place.name;
  const bool is_lock = name.ends_with(kLock);
  is_due_ = true;
  const Time began = processes_.note(change.thread, Activity::writes);
  if (change.kind == Kind::remove) {
    // A removal starts no hold: the copies would appear in a directory that `rm -r` is emptying, and make it fail.
    if (is_lock) return;
    if (!deleting_since_) deleting_since_ = std::max(began, reviewed_);
    if (name.starts_with("refs/")) processes_.note(change.thread, Activity::packs_refs);
    return;
  }
  Readings& readings = readings_of(change.thread);
  if (is_lock) {
    if (change.kind != Kind::make) return;
    before_locking({place.checkout, name.substr(0, name.size() - kLock.size())}, readings);
    if (name.starts_with(kPackedRefs)) processes_.note(change.thread, Activity::packs_refs);
    return;
  }
  if (name == kPackedRefs) before_replacing_packed_refs(change, readings);
  if (hold_for(place, change, readings) || name == kPackedRefs || name.starts_with("refs/")) {
    keep_objects(true);
    keeper_.keep_a_little(path_);
  }
}

void MountedRepository::before_locking(const GitPlace& locked, Readings& readings) {
  if (locked.name == kPackedRefs) {
    merge_packed_refs();
    readings.refs.forget(locked.checkout.own(kPackedRefs));
    readings.refs.files_at(locked.checkout.own(kPackedRefs));
  }
  for (const CheckoutPaths& checkout : checkouts_.checkouts_changed_by(locked)) {
    if (checkouts_.is_held(checkout)) continue;
    if (locked.name == kTableList) readings.stack = moment_of(checkout);
    if (!readings.checkout) readings.checkout.emplace(files_.workspace());
    checkouts_.remember(checkout, *readings.checkout);
  }
}

// Makes the packed-refs that the writer read the base of the new one.
void MountedRepository::before_replacing_packed_refs(const layer::ComingChange& change, Readings& readings) {
  std::vector<layer::Holder::Copy> copies;
  if (!files_.is_staged(change.path)) {
    if (const Moment::File* read = readings.refs.file(change.path)) {
      copies.push_back(read->copy());
    } else if (files_.workspace().stat(change.path) && change.kind == Kind::replace) {
      copies.push_back(made_up_file(files_.workspace(), change.path, "").copy());
    }
  }
  // Mark the new file as held even if it equals its base, since git deletes the loose refs next and they then depend on
  // it.
  files_.holder().hold(copies, change.source.empty() ? std::vector<std::string>() : std::vector{change.source});
}

bool MountedRepository::is_refresh(const CheckoutPaths& checkout, const std::string& source, Readings& readings) {
  return checkouts_.prepare_refresh(checkout, source, *readings.checkout) ||
         (readings.earlier_checkout && checkouts_.prepare_refresh(checkout, source, *readings.earlier_checkout));
}

// Holds each checkout that the coming change affects. Returns true if one of them is now held.
bool MountedRepository::hold_for(const GitPlace& place, const layer::ComingChange& change, Readings& readings) {
  const bool is_renamed = change.kind == Kind::replace;
  bool is_held = false;
  for (const CheckoutPaths& checkout : checkouts_.checkouts_changed_by(place)) {
    if (!checkouts_.is_held(checkout)) {
      if (!readings.checkout) readings.checkout = moment_of(checkout);
      if (place.name == "index" && is_renamed && is_refresh(checkout, change.source, readings)) return false;
      // A new `tables.list` names the tables that its writer found under the lock. If those differ from what it read
      // earlier, hold the later ones.
      const bool has_other_tables = place.name == kTableList && readings.stack &&
                                    readings.stack->read(change.path) != readings.checkout->read(change.path);
      checkouts_.hold(checkout, has_other_tables ? *readings.stack : *readings.checkout);
      apply_masks_();
    } else {
      checkouts_.forget_operations_that_both_ended(checkout);
    }
    if (place.name == "HEAD" && is_renamed) {
      checkouts_.hold(checkout, readings.refs, files_.in_view(change.source));
      apply_masks_();
    }
    is_held = is_held || checkouts_.is_held(checkout);
  }
  // Set kHeld on the lock file before it is renamed. The flag moves with it, so the file is never dropped for equalling
  // its base. A loose ref that overrides the stage's packed-refs needs that too, until the two have been merged.
  const bool overrides = place.name.starts_with("refs/") && files_.is_staged(place.checkout.shared(kPackedRefs));
  if ((is_held || overrides) && is_renamed) files_.holder().hold({}, {change.source});
  return is_held;
}

}  // namespace stage::stager

#include "stager/apply/plan/resolve.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "layer/compare.h"
#include "stager/apply/plan/databases.h"
#include "stager/apply/plan/git_groups.h"
#include "stager/apply/plan/sources.h"

namespace stage::stager {
namespace {

using layer::Base;
using layer::Record;
using layer::Version;

// The draft has only the version of what it displaces. prepare_files() reads the rest, once the move is certain.
Draft start_draft(const Target& target, const Targets& targets) {
  Draft draft{{targets.place(target)}};
  if (target.present) draft.move.before = Image{*target.present};
  return draft;
}

bool can_list(const layer::Workspace& workspace, std::string_view directory) {
  try {
    workspace.list(directory);
    return true;
  } catch (const Error& error) {
    if (error.cause() != EACCES) throw;
    return false;
  }
}

// Resolves one target. Its ancestor is the workspace file that the staged one was made from: the file at the same path,
// or at the old path of a rename.
class Resolver {
 public:
  Resolver(const Target& target, const Targets& targets, const TargetSet& selected, const Revert* revert,
           OnConflict on_conflict)
      : target_(target),
        targets_(targets),
        selected_(selected),
        revert_(on_conflict != OnConflict::stage ? revert : nullptr),
        snapshot_(targets.snapshot()),
        workspace_(snapshot_.workspace()),
        on_conflict_(on_conflict) {}

  Resolution resolve() && {
    find_ancestor();
    if (revert_ != nullptr && (!revert_->old_text || on_conflict_ == OnConflict::stop)) {
      conflict(revert_->reason);
    } else if (check_displaced()) {
      draft_staged_version();
    }
    return std::move(result_);
  }

  Resolution take_staged() && {
    draft_staged_version();
    return std::move(result_);
  }

 private:
  // Merges with the workspace's version if find_ancestor() has found one.
  void draft_staged_version() {
    if (target_.record == nullptr) {
      if (target_.present) result_.draft = start_draft(target_, targets_);
      return;
    }
    start_image();
    if (ancestor_ == nullptr || merge_with_workspace()) finish();
  }

  // Records a conflict and returns false, unless `--on-conflict stage` overrules it.
  bool conflict(std::string reason, bool can_be_overruled = true) {
    if (on_conflict_ == OnConflict::stage && can_be_overruled) return true;
    result_.conflict = std::move(reason);
    return false;
  }

  void find_ancestor() {
    const Record* record = target_.record;
    if (record == nullptr) return;
    const Target& source = target_.moved_from != nullptr ? *target_.moved_from : target_;
    if (&source == &target_ && target_.moved_to != nullptr) return;
    base_ = source.base;
    if (base_ != nullptr && type_of(base_->version) == (record->attributes.mode & S_IFMT)) ancestor_ = &source;
  }

  // Checks that what the workspace has at the path may be removed. A file that is merged, or renamed elsewhere, is not
  // lost and needs no check. Returns false for a conflict.
  bool check_displaced() {
    const std::optional<Version>& present = target_.present;
    if (!present || (target_.had_directory() && target_.gets_directory())) return true;
    if (target_.had_directory() && !check_emptied()) return false;
    const Base* base = target_.base;
    if (ancestor_ == &target_ || target_.moved_to != nullptr) return true;
    if (base == nullptr) {
      if (target_.gets_directory()) return conflict("is not a directory in the workspace");
      if (target_.record == nullptr || !target_.record->is_file() || !S_ISREG(present->attributes.mode)) {
        return conflict("was added in the workspace too");
      }
      both_added_ = true;
      return true;
    }
    if (!base->has_unseen_edit && holds_base(workspace_, target_.path, *present, *base)) return true;
    return conflict(fmt::format("was changed in the workspace, and {} in the stage",
                                target_.record != nullptr ? "replaced" : "deleted"));
  }

  bool check_emptied() {
    if (workspace_.holds_state(target_.path)) return conflict("holds the state directory", false);
    std::vector<std::string> unseen;
    for (DirectoryEntry& entry : workspace_.list(target_.path)) {
      if (targets_.find(join(target_.path, entry.name)) == nullptr) unseen.push_back(std::move(entry.name));
    }
    if (unseen.empty()) return true;
    const std::string others = unseen.size() > 1 ? fmt::format(" and {} more", with_commas(unseen.size() - 1)) : "";
    return conflict(fmt::format("is {} in the stage, but the workspace has added {}{}",
                                target_.moved_to != nullptr ? "renamed" : "deleted",
                                printable(join(target_.path, std::ranges::min(unseen))), others),
                    false);
  }

  void start_image() {
    const Record& record = *target_.record;
    image_ = {{{}, target_.change->attributes}, snapshot_.xattrs(record), record.target};
  }

  bool merge_with_workspace() {
    const std::optional<Version>& theirs = ancestor_->present;
    if (target_.gets_directory() && !ancestor_->had_directory() && (ancestor_ != &target_ || !theirs)) return true;
    if (!theirs || type_of(*theirs) != type_of(base_->version)) {
      const std::string what = theirs ? "has another type" : "was deleted";
      if (ancestor_ == &target_) return conflict(what + " in the workspace, and was changed in the stage");
      return conflict(fmt::format("is renamed from {}, which {} in the workspace", printable(ancestor_->path), what));
    }
    if (!merge_attributes(*theirs)) return false;
    const Record& record = *target_.record;
    const bool inherits = record.origin && record.origin->version.identity == base_->version.identity;
    if (S_ISLNK(record.attributes.mode)) return merge_link(inherits);
    if (!record.is_file()) return true;
    if (inherits && record.borrows()) return follow();
    if (revert_ != nullptr) return settle_text(revert_->reason.c_str(), revert_->old_text);
    if (base_->has_unseen_edit) {
      return settle_text("was saved in the workspace between the stage's read of it and its write", std::nullopt);
    }
    if (holds_base(workspace_, ancestor_->path, *theirs, *base_)) {
      if (ancestor_ == &target_) before_digest_ = base_->digest;
      return true;
    }
    const auto mine = staged_content(snapshot_, record);
    if (mine && base_->digest && mine->size <= kLargestText && mine->digest() == *base_->digest) {
      result_.merged = true;
      return follow();
    }
    if (same_bytes(mine, workspace_content(workspace_, ancestor_->path))) return true;
    const auto old_text = read_text(kept_text(snapshot_, *base_));
    return settle_text(old_text ? "was changed in the workspace on the same lines" : "was changed in the workspace too",
                       old_text);
  }

  bool merge_attributes(const Version& theirs) {
    layer::Attributes& mine = image_.version.attributes;
    const layer::Attributes& old = base_->version.attributes;
    const layer::Attributes& now = theirs.attributes;
    if (mine.uid == old.uid && mine.gid == old.gid) std::tie(mine.uid, mine.gid) = std::tie(now.uid, now.gid);
    if (mine.mode == old.mode) mine.mode = now.mode;
    if (!S_ISDIR(now.mode) && !base_->version.untouched_in(theirs)) {
      // A base records no xattrs, so one that only the workspace has may be new there, and is kept. That is not done
      // for a hard link, whose ctime also changes when a name is added or removed.
      for (auto& xattr : workspace_.xattrs(ancestor_->path)) {
        if (std::ranges::count(image_.xattrs, xattr.first, &layer::Xattrs::value_type::first) != 0) continue;
        if (now.links == 1 && old.links == 1) image_.xattrs.push_back(std::move(xattr));
      }
      std::ranges::sort(image_.xattrs);
    }
    return now.mode == old.mode || now.mode == mine.mode || conflict("was given another mode in the workspace");
  }

  bool merge_link(bool inherits) {
    const std::string theirs = workspace_.read_link(ancestor_->path);
    if (inherits || base_->digest == digest_of(image_.target)) {
      image_.target = theirs;
      return true;
    }
    return theirs == image_.target || holds_base(workspace_, ancestor_->path, *ancestor_->present, *base_) ||
           conflict("points elsewhere in the workspace");
  }

  // Takes the file's bytes from the workspace, whatever they are now, because the stage has not changed them.
  bool follow() {
    followed_ = ancestor_->path;
    const Version& theirs = *ancestor_->present;
    const Record& record = *target_.record;
    if (!record.borrows() || record.origin->version.identity != theirs.identity) {
      image_.version.attributes.mtime = theirs.attributes.mtime;
    }
    return true;
  }

  // Merges the two texts, with `old_text` as the base. Without a base nothing merges, and any markers go around all
  // that differs. Returns false for a conflict.
  bool settle_text(const char* reason, const std::optional<std::string>& old_text) {
    if (!old_text && on_conflict_ != OnConflict::markers) return conflict(reason);
    const auto theirs = read_text(workspace_content(workspace_, both_added_ ? target_.path : ancestor_->path));
    const auto mine = read_text(staged_content(snapshot_, *target_.record));
    if (!theirs || !mine) return conflict(old_text ? "was changed in the workspace too, and is not text" : reason);
    Merged merged = merge_text(snapshot_, target_.path, {old_text, *theirs, *mine}, on_conflict_);
    if (!merged.refusal.empty()) return conflict(std::move(merged.refusal));
    if (!merged.clean && on_conflict_ != OnConflict::markers) return conflict(reason);
    result_.has_markers = !merged.clean;
    result_.merged = merged.text != *mine;
    if (both_added_ || ancestor_ == &target_) before_digest_ = digest_of(*theirs);
    bytes_ = std::move(merged.text);
    image_.version.attributes.mtime = Time::now();
    return true;
  }

  void finish() {
    const Record& record = *target_.record;
    if (both_added_ && !same_bytes(staged_content(snapshot_, record), workspace_content(workspace_, target_.path)) &&
        !settle_text("was added in the workspace too, with other contents", std::nullopt)) {
      return;
    }
    if (record.borrows() && !followed_ && !bytes_ && !find_origin()) return;

    Draft& draft = result_.draft.emplace(start_draft(target_, targets_));
    if (draft.move.before) draft.move.before->digest = before_digest_;
    const bool keeps_inode = record.is_directory() ? target_.had_directory()
                                                   : followed_ == target_.path && record.attributes.links == 1 &&
                                                         target_.present->attributes.links == 1;
    if (keeps_inode) {
      draft.move.in_place = true;
      // Without the old xattrs, a change of xattrs alone could make the two images equal, which means "no change".
      draft.move.before->xattrs = workspace_.xattrs(target_.path);
      draft.move.keeps_time = !record.owns(layer::kOwnMtime) || !record.borrows();
      image_.version.identity = target_.present->identity;
    } else if (!record.is_directory()) {
      draft.source = choose_source(target_, targets_, selected_, image_, followed_, std::move(bytes_));
    }
    draft.move.after = std::move(image_);
  }

  // Checks that the origin is still there, for a record that borrows from another path than its ancestor's. Returns
  // false for a conflict.
  bool find_origin() {
    const layer::Origin& origin = *target_.record->origin;
    if (target_.gets_directory()) {
      return origin.path == target_.path || can_list(workspace_, origin.path) ||
             conflict(fmt::format("is renamed from {}, which cannot be read", printable(origin.path)), false);
    }
    const auto live = workspace_.stat(origin.path);
    if (live && live->identity == origin.version.identity) followed_ = origin.path;
    return followed_ || !target_.record->is_file() || snapshot_.data().stat(origin, workspace_) ||
           conflict(fmt::format("has its contents from {}, which is gone from the workspace", printable(origin.path)),
                    false);
  }

  const Target& target_;
  const Targets& targets_;
  const TargetSet& selected_;
  const Revert* const revert_;  // null if there is none, or the stage wins anyway
  const layer::Snapshot& snapshot_;
  const layer::Workspace& workspace_;
  const OnConflict on_conflict_;

  const Target* ancestor_ = nullptr;
  const Base* base_ = nullptr;  // the base of the ancestor
  bool both_added_ = false;     // the user has added a file at this path too
  Resolution result_;
  Image image_;
  std::optional<Digest> before_digest_;
  // If one of these is set, the bytes come from there and not from the record: a merged text, or a workspace path.
  std::optional<std::string> bytes_;
  std::optional<std::string_view> followed_;
};

// Drops the drafts where `on_conflict` lets the workspace win, and those that depend on them.
void yield_to_workspace(const Targets& targets, const TargetSet& selected, const Reverts& reverts,
                        OnConflict on_conflict, Resolutions& resolutions) {
  // Even with `--on-conflict stage`, a deleted directory stays if the user has added files to it. That loses nothing
  // staged.
  const auto yields = [&](const Target& target) {
    return on_conflict == OnConflict::workspace || (on_conflict == OnConflict::stage && target.record == nullptr);
  };
  // With `--on-conflict markers`, a change that only reverts the user's commits has nothing to merge, and is dropped.
  const bool merges = on_conflict == OnConflict::markers;
  std::vector<const Target*> lost;
  for (const Target* target : targets.all()) {
    if (resolutions.of(target).conflict.empty()) continue;
    const std::optional<Revert>& revert = reverts.of(target);
    if (yields(*target) || (merges && revert && !revert->old_text)) lost.push_back(target);
  }
  visit_reachable(lost, &Target::needed_by, [&](const Target& target) {
    Resolution& resolution = resolutions[&target];
    if (!selected.contains(&target) || (!resolution.draft && resolution.conflict.empty())) return false;
    resolution.draft.reset();
    resolution.conflict = yields(target) || merges ? "" : "replaces a directory to which the workspace has added";
    return resolution.conflict.empty();
  });
}

}  // namespace

Resolution resolve(const Target& target, const Targets& targets, const TargetSet& selected,
                   const std::optional<Revert>& revert, OnConflict on_conflict) {
  if (auto resolution = resolve_with_database(target, targets, selected, on_conflict)) return std::move(*resolution);
  return Resolver(target, targets, selected, revert ? &*revert : nullptr, on_conflict).resolve();
}

Resolutions resolve_files(const GitGroups& groups, const TargetSet& selected, const Reverts& reverts,
                          OnConflict on_conflict) {
  Resolutions resolutions;
  for (const Targets* targets : groups.volumes()) {
    for (const Target* target : targets->all()) {
      if (!selected.contains(target) || is_resolved_with_git(*target, groups)) continue;
      resolutions[target] = resolve(*target, *targets, selected, reverts.of(target), on_conflict);
    }
    yield_to_workspace(*targets, selected, reverts, on_conflict, resolutions);
  }
  return resolutions;
}

Resolution take_staged(const Target& target, const Targets& targets, const TargetSet& selected) {
  return Resolver(target, targets, selected, nullptr, OnConflict::stage).take_staged();
}

Draft draft_with_bytes(const Target& target, const Targets& targets, const std::optional<Draft>& earlier,
                       std::string bytes) {
  const Time now = Time::now();
  Image image{{{}, {.atime = now, .mtime = now, .mode = S_IFREG | 0644, .uid = geteuid(), .gid = getegid()}}};
  if (target.present && S_ISREG(target.present->attributes.mode)) {
    image = image_at(targets.snapshot().workspace(), std::string(target.path), *target.present);
    image.version.attributes.mtime = now;
  }
  const auto displaced = earlier && earlier->move.before ? earlier->move.before->digest : std::nullopt;
  Draft draft = start_draft(target, targets);
  if (displaced) draft.move.before->digest = displaced;
  draft.move.after = std::move(image);
  draft.source.bytes = std::move(bytes);
  return draft;
}

}  // namespace stage::stager

// Deciding what each path shows after a sync. new_state.cpp turns that into a State.

#include "stager/sync/file_merge.h"

#include <algorithm>

#include "data/whole_content.h"
#include "layer/compare.h"
#include "stager/changes/changes.h"
#include "stager/pin/carry.h"

namespace stage::stager {

FileMerge::FileMerge(const layer::Snapshot& view, BaseDraft& draft, const GitMove& git, OnConflict on_conflict,
                     SyncReport& report)
    : view_(view),
      draft_(draft),
      git_(git),
      on_conflict_(on_conflict),
      report_(report),
      ancestor_(view.stage(), view.volume()),
      next_(view.stage(), view.volume()) {
  if (!report.conflicts.empty()) return;
  // An apply adds its files to the base, but the user may not have committed them. So a sync to a commit merges from
  // the base as it was before any apply.
  const auto old = view.workspace().pinned();
  const bool forgets_applies = old->info().unapplied != 0 && draft.info().kind == layer::BaseKind::commit;
  ancestor_.use_base(forgets_applies ? ancestor_.open_base(old->info().unapplied) : old);
  next_.use_base(draft.id());
  gather_paths();

  std::map<std::string, Sides> sides;
  for (const std::string& path : paths_) {
    const bool is_object =
        outer_git_directory(view.volume(), path) && ("/" + path).find("/objects/") != std::string::npos;
    if (git.supersedes({view.volume(), path}) || (is_object && view.state().find(path) == nullptr)) {
      outcomes_[path] = {Outcome::as_in_base, version_in(next_, path)};
    } else if (is_object) {
      outcomes_[path] = {Outcome::unchanged, version_in(view, path)};
    } else if (!is_outside_bases(path)) {
      sides.emplace(path, sides_of(path));
    }
  }
  follow_renames(sides);
  for (const auto& [path, both] : sides) outcomes_[path] = merge(path, both);
  for (const auto& [place, bytes] : git.files) {
    if (place.volume != view.volume()) continue;
    outcomes_[place.path] = {Outcome::rewritten, {bytes ? S_IFREG | 0644U : 0, "", {}, [&text = bytes] {
                                                    return layer::content_in_memory(*text);
                                                  }}};
  }
  keep_directories_whole();
  for (const auto& [path, outcome] : outcomes_) {
    const bool is_file = S_ISREG(outcome.version.mode) && !outer_git_directory(view.volume(), path);
    if (is_file && outcome.kind == Outcome::as_in_base) draft.renew(path);
  }
}

// Collects the paths that need a merge. Every other path shows the old base, and will simply show the new one.
void FileMerge::gather_paths() {
  view_.for_each_entry([&](const std::string& path, const layer::Record&) { paths_.insert(path); });
  for (const auto& [directory, claims] : view_.state().all_claims()) {
    for (const auto& [name, base] : claims) paths_.insert(join(directory, name));
  }
  for (std::string& path : differing_paths(*ancestor_.pinned(), *view_.workspace().pinned()))
    paths_.insert(std::move(path));
  if (view_.volume() == store::Volume::workspace) {
    for (const CommittedFiles* files : {&git_.committed, &git_.replayed}) {
      for (const auto& [path, file] : *files) paths_.insert(path);
    }
  }
  paths_.erase("");
}

// True for a path that no base or commit has, such as an ignored file or a new uncommitted one. It stays as it is.
bool FileMerge::is_outside_bases(const std::string& path) const {
  const auto has_it = [&](const layer::Workspace* base) { return base->pinned()->manifest().find(path) != nullptr; };
  return std::ranges::none_of(std::initializer_list<const layer::Workspace*>{&ancestor_, &next_, &view_.workspace()},
                              has_it) &&
         !git_.committed.contains(path) && !git_.replayed.contains(path) &&
         (view_.state().claim(path) == nullptr || next_.pinned()->shows_live(path, true));
}

FileMerge::Sides FileMerge::sides_of(const std::string& path) const {
  Sides sides{version_in(ancestor_, path), version_in(next_, path)};
  // An ignored file shows through from the live workspace. It is no part of either base, so it counts as absent.
  if (!sides.upstream.entry) sides.upstream = {};
  if (!sides.ancestor.entry) sides.ancestor = {};
  // A stage that was pinned after it was live may have changed an older version of the file than its base has. That
  // version is the ancestor.
  const layer::Base* claim = view_.state().claim(path);
  const auto pinned = claim != nullptr && claim->digest ? view_.workspace().stat(path) : std::nullopt;
  if (claim != nullptr && claim->digest && !(pinned && holds_base(view_.workspace(), path, *pinned, *claim))) {
    sides.ancestor = {.mode = claim->version.attributes.mode,
                      .content = [this, claim] { return kept_text(view_, *claim); }};
  }
  if (view_.volume() != store::Volume::workspace || git_.disputed.contains(path)) return sides;
  if (const auto file = git_.committed.find(path); file != git_.committed.end())
    sides.ancestor = version_in(git_, path, file->second, sides.ancestor);
  if (const auto file = git_.replayed.find(path); file != git_.replayed.end())
    sides.upstream = version_in(git_, path, file->second, sides.upstream);
  return sides;
}

// mv a b, not yet committed, while the new base edits a: the edit goes along.
void FileMerge::follow_renames(std::map<std::string, Sides>& sides) const {
  for (const Change& change : find_changes(view_)) {
    const auto source =
        change.kind == Kind::renamed && !change.is_directory() ? sides.find(change.old_path) : sides.end();
    if (source == sides.end() || view_.state().find(change.old_path) != nullptr) continue;
    const bool is_edited =
        source->second.ancestor.type() == change.new_type() && source->second.upstream.type() == change.new_type();
    const auto target = sides.find(change.path);
    if (!is_edited || (target != sides.end() && (target->second.ancestor.mode | target->second.upstream.mode) != 0))
      continue;
    sides[change.path] = std::exchange(source->second, {});
  }
}

FileMerge::Outcome FileMerge::merge(const std::string& path, const Sides& sides) {
  const auto& [ancestor, upstream] = sides;
  const FileVersion own = version_in(view_, path);
  const bool keeps_mode =
      own.type() == upstream.type() && (own.mode != ancestor.mode || upstream.mode == ancestor.mode);
  const uint32_t mode = keeps_mode ? own.mode : upstream.mode;
  if (has_same_content(ancestor, upstream) || has_same_content(own, upstream)) {
    return own.type() != upstream.type() || own.mode == mode ? Outcome{Outcome::unchanged, own} : take(path, own, mode);
  }
  if (has_same_content(own, ancestor)) return take(path, upstream, mode);
  if (on_conflict_ == OnConflict::workspace) ++report_.given_up;
  if (S_ISREG(own.mode) && S_ISREG(upstream.mode)) return merge_lines(path, sides, own, mode);
  if (own.mode == 0) return conflict(path, "was changed in the new base, and deleted in the stage", sides, own);
  if (upstream.mode == 0) return conflict(path, "was deleted in the new base, and changed in the stage", sides, own);
  return conflict(path, "was changed in the new base too", sides, own);
}

FileMerge::Outcome FileMerge::merge_lines(const std::string& path, const Sides& sides, const FileVersion& own,
                                          uint32_t mode) {
  const auto base = S_ISREG(sides.ancestor.mode) ? read_text(sides.ancestor.content()) : std::nullopt;
  const auto theirs = read_text(sides.upstream.content());
  const auto mine = read_text(own.content());
  if (!theirs || !mine) return conflict(path, "was changed in the new base too, and is not text", sides, own);
  const bool is_in_git = outer_git_directory(view_.volume(), path).has_value();
  const OnConflict on_conflict = is_in_git ? OnConflict::stage : on_conflict_;
  const Merged merged = merge_text(view_, path, {base, *theirs, *mine}, on_conflict);
  if (!merged.refusal.empty()) return conflict(path, merged.refusal, sides, own);
  if (!merged.clean && on_conflict != OnConflict::markers) {
    return conflict(path, base ? "was changed in the new base on the same lines" : "was added in the new base too",
                    sides, own);
  }
  if (merged.text == *mine && mode == own.mode) return {Outcome::unchanged, own};
  if (!is_in_git) (merged.clean ? report_.merged : report_.with_markers).push_back(path);
  return {Outcome::rewritten, {mode, "", {}, [text = merged.text] { return layer::content_in_memory(text); }}};
}

FileMerge::Outcome FileMerge::take(const std::string& path, FileVersion version, uint32_t mode) const {
  const FileVersion base = version_in(next_, path);
  const bool is_the_base = mode == base.mode && (mode == 0 || (version.entry && version.entry == base.entry));
  version.mode = mode;
  return {is_the_base ? Outcome::as_in_base : Outcome::rewritten, std::move(version)};
}

FileMerge::Outcome FileMerge::conflict(const std::string& path, std::string reason, const Sides& sides,
                                       const FileVersion& own) {
  if (on_conflict_ == OnConflict::stage || outer_git_directory(view_.volume(), path)) return {Outcome::unchanged, own};
  if (on_conflict_ == OnConflict::workspace) return take(path, sides.upstream, sides.upstream.mode);
  report_.conflicts.push_back({path, std::move(reason)});
  return {Outcome::unchanged, own};
}

uint32_t FileMerge::type_in_outcome(const std::string& path) const {
  if (const auto outcome = outcomes_.find(path); outcome != outcomes_.end()) return outcome->second.version.type();
  return (paths_.contains(path) ? version_in(view_, path) : version_in(next_, path)).type();
}

// If one side has deleted a directory and the other has put something in it, the directory stays.
void FileMerge::keep_directories_whole() {
  std::set<std::string> holders;
  const auto keep_above = [&](std::string_view path) {
    while (!(path = parent_of(path)).empty() && holders.emplace(path).second) continue;
  };
  for (const auto& [path, outcome] : outcomes_) paths_.insert(path);
  for (auto path = paths_.rbegin(); path != paths_.rend(); ++path) {
    const uint32_t type = type_in_outcome(*path);
    if (type != 0) keep_above(*path);
    const std::vector<layer::Manifest::Row>* rows = S_ISDIR(type) ? nullptr : next_.pinned()->manifest().rows_in(*path);
    if (rows == nullptr) continue;
    for (const layer::Manifest::Row& row : *rows) {
      if (!paths_.contains(join(*path, row.name))) keep_above(join(*path, row.name));
    }
  }
  for (const std::string& path : holders) {
    const uint32_t type = type_in_outcome(path);
    if (S_ISDIR(type)) continue;
    if (type != 0) report_.conflicts.push_back({path, "is a directory on one side, and a file on the other"});
    const FileVersion base = version_in(next_, path);
    const FileVersion own = version_in(view_, path);
    outcomes_[path] = base.is_directory()  ? Outcome{Outcome::as_in_base, base}
                      : own.is_directory() ? Outcome{Outcome::unchanged, own}
                                           : Outcome{Outcome::rewritten, {S_IFDIR | 0755}};
  }
}

}  // namespace stage::stager

#include "stager/apply/pinned_source.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "stager/changes/git_summary.h"
#include "stager/changes/selection.h"
#include "stager/pin/carry.h"

namespace stage::stager {
namespace {

using layer::PinnedBase;
using store::Volume;

uint32_t root_of(const PinnedBase& base) {
  return base.info().unapplied != 0 ? base.info().unapplied : base.id();
}

// Chooses the base from which `apply --at` merges the checkpoint `mark`. Each apply makes a new base with the applied
// files. The chosen one has the files of applies up to that checkpoint, but not those of later ones, which the merge
// would otherwise revert.
uint32_t base_to_merge_from(const store::Stage& stage, const PinnedBase& own, uint32_t mark, uint32_t present) {
  uint32_t chosen = present;
  for (uint32_t id = present; id != own.id();) {
    if (id == 0 || !exists(layer::base_directory(stage, id))) return own.id();
    const PinnedBase base(stage, Volume::workspace, id);
    if (root_of(base) != root_of(own)) return own.id();
    id = base.info().parent;
    if (base.info().applied_mark > mark) chosen = id;
  }
  return chosen;
}

}  // namespace

PinnedSource::PinnedSource(const store::Stage& stage, std::optional<uint32_t> mark, uint32_t present)
    : stage_(stage),
      mark_(mark),
      present_(present),
      data_(stage),
      area_(data_),
      stored_(stage, mark),
      pinned_(stage, mark) {
  const auto own = stored_[Volume::workspace].workspace().pinned();
  if (!own) {
    throw Error("that checkpoint was made before the stage was pinned",
                "apply it from the stage that this one was forked from");
  }
  const uint32_t id = mark ? base_to_merge_from(stage, *own, *mark, present) : own->id();
  for (const Volume volume : stage.applied_volumes()) {
    const layer::Snapshot& stored = stored_[volume];
    const auto base = id == own->id() ? stored.workspace().pinned() : stored.workspace().open_base(id);
    pinned_.put(volume, id == own->id() ? stored.state() : restate(stored, base, area_), base);
  }
}

void PinnedSource::project(Snapshots& live) {
  for (const Volume volume : stage_.applied_volumes()) {
    if (const auto& damage = stored_[volume].damage()) throw Error(*damage, "copy what is readable: stage fork NAME");
    live.put(volume, over_live_workspace(pinned_[volume], &area_), nullptr);
  }
}

bool PinnedSource::has_history() {
  return std::ranges::any_of(stage_.applied_volumes(), [&](Volume volume) {
    const PathTest is_history = belongs_to_history(pinned_[volume]);
    return std::ranges::any_of(find_real_changes(pinned_[volume]),
                               [&](const Change& change) { return is_history(change.path); });
  });
}

std::unique_ptr<BaseDraft> PinnedSource::next_base(const std::vector<Targets*>& volumes, const Decisions& decisions,
                                                   const std::vector<std::string>& paths) {
  Selection selection(paths);
  std::unique_ptr<BaseDraft> draft;
  for (Targets* targets : volumes) {
    const layer::Snapshot& snapshot = pinned_[targets->volume()];
    const PathTest is_history = belongs_to_history(snapshot);
    std::set<std::string> taken;
    const auto consider = [&](const std::string& path) {
      const Target* target = targets->find(path);
      if (target != nullptr ? decisions.selected.contains(target)
                            : selection.covers(shown_path({targets->volume(), path})))
        taken.insert(path);
    };
    for (const Change& change : find_changes(snapshot)) {
      if (is_history(change.path)) continue;
      consider(change.path);
      if (change.kind == Kind::renamed) consider(change.old_path);
    }
    if (!taken.empty() && !draft) draft = std::make_unique<BaseDraft>(stage_, present_);
    // Deleted paths are erased deepest first, since a directory is erased only once it is empty.
    for (auto path = taken.rbegin(); path != taken.rend(); ++path) {
      const auto inside = draft->tree(targets->volume()).find(*path);
      const bool is_empty = inside == draft->tree(targets->volume()).end() || inside->second.empty();
      if (snapshot.state().find(*path) == nullptr && is_empty) draft->erase(*path, targets->volume());
    }
    for (const std::string& path : taken) {
      if (snapshot.state().find(path) != nullptr)
        take(*draft, targets->volume(), path, decisions.splits.of(targets->find(path)));
    }
  }
  if (!draft) return nullptr;
  layer::BaseInfo& info = draft->info();
  if (info.unapplied == 0) info.unapplied = present_;
  info.parent = present_;
  info.applied_mark = mark_.value_or(0);
  draft->publish();
  return draft;
}

void PinnedSource::take(BaseDraft& draft, Volume volume, const std::string& path, const HunkSplit& split) {
  const layer::Snapshot& snapshot = pinned_[volume];
  if (!path.empty() && !draft.tree(volume).contains(parent_of(path)))
    take(draft, volume, std::string(parent_of(path)), {});
  const layer::Record& record = *snapshot.state().find(path);
  const layer::PinnedEntry* old = draft.find(path, volume);
  layer::PinnedEntry entry = BaseDraft::new_entry(0);
  if (old != nullptr && old->is_directory() && record.is_directory()) entry.version.identity = old->version.identity;
  if (!record.is_directory())
    entry.version.identity = identities_.try_emplace(&record, entry.version.identity).first->second;
  entry.version.attributes = snapshot.attributes(record);
  entry.target = record.target;
  if (record.origin && record.origin->path != path) entry.moved_from = record.origin->path;
  entry.xattrs = snapshot.xattrs(record);
  if (split.taken) {
    draft.store_copy(path, data_.open(area_.pack(*split.taken)), entry, volume);
  } else if (const auto content = record.is_file() ? snapshot.content(record) : std::nullopt) {
    draft.store_copy(path, *content, entry, volume);
  }
  draft.put(path, std::move(entry), volume);
}

}  // namespace stage::stager

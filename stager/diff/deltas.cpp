#include "stager/diff/deltas.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "layer/compare.h"
#include "stager/changes/merge.h"
#include "stager/changes/selection.h"
#include "stager/git/work_trees.h"
#include "state/path_cursor.h"

namespace stage::stager {
namespace {

using layer::Record;
using layer::Snapshot;
using layer::State;

void sort_by_path(Deltas& deltas) {
  std::sort(deltas.begin(), deltas.end(), [](const Delta& a, const Delta& b) { return a.path() < b.path(); });
}

std::optional<Side> workspace_side(const Snapshot& snapshot, const std::string& path,
                                   const std::optional<layer::Version>& version) {
  if (!version) return std::nullopt;
  return Side{&snapshot, path, version->attributes.mode, version->attributes.size};
}

Side staged_side(const Snapshot& snapshot, const std::string& path, const Record& record,
                 const layer::Attributes& attributes) {
  return {.snapshot = &snapshot, .path = path, .mode = attributes.mode, .size = attributes.size, .record = &record};
}

// The file as an apply would leave it: merged with the user's edits since, and with the user's chmod kept.
Side applied_side(const Snapshot& snapshot, const Change& change) {
  Side side = staged_side(snapshot, change.path, *change.record, change.attributes);
  side.merged = merged_text(change, snapshot);
  if (side.merged) side.size = side.merged->size();
  const layer::Base* base = change.kind == Kind::renamed ? change.old_base : change.base;
  const auto& present = change.kind == Kind::renamed ? change.old_present : change.present;
  if (base != nullptr && present && base->version.attributes.mode == side.mode &&
      (present->attributes.mode & S_IFMT) == change.new_type()) {
    side.mode = present->attributes.mode;
  }
  return side;
}

std::optional<layer::Content> base_content(const Snapshot& snapshot, const std::string& path, const layer::Base& base) {
  try {
    if (auto text = kept_text(snapshot, base)) return text;
    const auto found = snapshot.data().open(layer::Origin{path, base.version}, snapshot.workspace());
    if (!found) return std::nullopt;
    const bool is_base =
        !base.digest || base.version.untouched_in(found->version) || found->content.digest() == base.digest;
    return is_base ? std::optional(found->content) : std::nullopt;
  } catch (const Error& error) {
    if (error.cause() != EACCES && error.cause() != EIO) throw;
    return std::nullopt;
  }
}

layer::Xattrs xattrs_of(const Side& side) {
  return side.record != nullptr ? side.snapshot->xattrs(*side.record) : side.snapshot->workspace().xattrs(side.path);
}

bool same_entry(const Side& before, const Side& after) {
  if (before.record != nullptr && after.record != nullptr && *before.record == *after.record) return true;
  if (before.base != nullptr && after.record != nullptr) {
    return equals_base(*after.snapshot, *after.record, after.path, *before.base);
  }
  const bool has_content = S_ISREG(before.mode) || S_ISLNK(before.mode);
  return before.mode == after.mode && (!has_content || same_content(before, after)) &&
         layer::same_xattrs(xattrs_of(before), xattrs_of(after));
}

struct StateCursor {
  const State& state;
  layer::PathCursor paths{state};
};

std::optional<Side> side_at(const Snapshot& snapshot, StateCursor& cursor, const std::string& path) {
  const Record* record = cursor.paths.find(path);
  if (record == nullptr) {
    if (!cursor.paths.shows_workspace(path)) return std::nullopt;
    const auto version = snapshot.workspace().stat(path);
    record = version ? cursor.state.match(*version).record : nullptr;
    if (record == nullptr) return workspace_side(snapshot, path, version);
  }
  return staged_side(snapshot, path, *record, snapshot.attributes(*record));
}

// Compares paths between two states. It is quickest if the paths come in sorted order.
class PathComparison {
 public:
  PathComparison(const Snapshot& snapshot, const State& from, const State& to)
      : snapshot_(snapshot), from_{from}, to_{to} {}

  std::optional<Delta> at(const std::string& path) {
    Delta delta{earlier(path), side(to_, path)};
    if (delta.before && delta.after ? same_entry(*delta.before, *delta.after) : !delta.before && !delta.after)
      return {};
    const Record* record = delta.after ? delta.after->record : nullptr;
    const bool is_newly_staged = record != nullptr && record->origin && from_.state.record(record->id) == nullptr;
    if (is_newly_staged && record->origin->path != path) delta.moved_from = record->origin->path;
    return delta;
  }

 private:
  std::optional<Side> side(StateCursor& cursor, const std::string& path) const {
    return side_at(snapshot_, cursor, path);
  }

  // What the earlier state showed at the path. If it showed the workspace's file, that may have been replaced since, as
  // by an apply. So we prefer the base, which the later state recorded when it changed the path.
  std::optional<Side> earlier(const std::string& path) {
    if (!from_.paths.shows_workspace(path)) return side(from_, path);
    if (const layer::Base* base = to_.state.claim(path)) {
      if (from_.state.match(base->version).record != nullptr) return side(from_, path);
      Side before = *workspace_side(snapshot_, path, base->version);
      before.base = base;
      return before;
    }
    const Record* later = to_.paths.find(path);
    if (later == nullptr) return side(from_, path);
    if (!later->origin || later->origin->path != path) return std::nullopt;
    const bool is_only_a_parent = !later->owns(layer::kOwnMode);
    return is_only_a_parent && later->is_directory() && !later->owns(layer::kOwnXattrs)
               ? side(to_, path)
               : workspace_side(snapshot_, path, later->origin->version);
  }

  const Snapshot& snapshot_;
  StateCursor from_;
  StateCursor to_;
};

// Sets `moved_from` for a node that is gone from one path and has appeared at another.
void find_moves(Deltas& deltas) {
  std::unordered_map<layer::NodeId, std::string_view> vacated;
  for (const Delta& delta : deltas) {
    if (!delta.after && delta.before->record != nullptr) vacated.emplace(delta.before->record->id, delta.path());
  }
  for (Delta& delta : deltas) {
    if (!delta.after || delta.after->record == nullptr) continue;
    if (const auto found = vacated.find(delta.after->record->id); found != vacated.end())
      delta.moved_from = found->second;
  }
}

}  // namespace

std::optional<layer::Content> Side::content() const {
  if (record != nullptr) return staged_content(*snapshot, *record);
  return base != nullptr ? base_content(*snapshot, path, *base) : workspace_content(snapshot->workspace(), path);
}

std::optional<std::string> Side::bytes() const {
  if (merged) return merged;
  if (!S_ISLNK(mode)) {
    const auto found = content();
    return found ? std::optional(found->read_all()) : std::nullopt;
  }
  if (record != nullptr) return record->target;
  const auto present = snapshot->workspace().stat(path);
  if (!present || !S_ISLNK(present->attributes.mode)) return std::nullopt;
  return snapshot->workspace().read_link(path);
}

bool same_content(const Side& before, const Side& after) {
  if (before.size != after.size) return false;
  if (S_ISLNK(before.mode) || after.merged) return before.bytes() == after.bytes();
  if (before.record != nullptr && after.record != nullptr && !before.record->borrows() && !after.record->borrows() &&
      before.record->blob == after.record->blob) {
    return true;
  }
  if (after.record != nullptr && after.record->borrows()) {
    const layer::Origin& origin = *after.record->origin;
    if (before.record != nullptr && before.record->borrows() && *before.record->origin == origin) return true;
    const auto present = before.record == nullptr ? before.snapshot->workspace().stat(before.path) : std::nullopt;
    if (present && present->identity == origin.version.identity) return true;
  }
  return same_bytes(before.content(), after.content());
}

std::optional<Side> side_in(const Snapshot& snapshot, const State& state, const std::string& path) {
  StateCursor cursor{state};
  return side_at(snapshot, cursor, path);
}

std::vector<std::string> staged_paths(const Snapshot& snapshot) {
  std::vector<std::string> paths;
  snapshot.for_each_entry([&](const std::string& path, const Record&) { paths.push_back(path); });
  for (const auto& [directory, claims] : snapshot.state().all_claims()) {
    for (const auto& [name, base] : claims) paths.push_back(join(directory, name));
  }
  return paths;
}

void mark_ignored(Deltas& deltas, const layer::Workspace& workspace) {
  if (deltas.empty()) return;
  WorkTrees trees(workspace);
  for (Delta& delta : deltas) {
    delta.ignored = trees.ignores(delta.path(), (delta.after ? delta.after : delta.before)->is_directory());
  }
}

Deltas deltas_of(const Snapshot& snapshot, const Changes& changes) {
  std::unordered_set<std::string_view> paths;
  for (const Change& change : changes) paths.insert(change.path);
  Deltas deltas;
  deltas.reserve(changes.size());
  for (const Change& change : changes) {
    Delta delta{.before = workspace_side(snapshot, change.path, change.present),
                .moved_from = change.old_path,
                .ignored = change.ignored};
    if (change.record != nullptr) delta.after = applied_side(snapshot, change);
    // A merge may leave the workspace's file as it is.
    const bool is_merged_away = delta.before && delta.after && delta.after->merged && change.kind == Kind::modified &&
                                delta.before->mode == delta.after->mode && same_content(*delta.before, *delta.after);
    if (!is_merged_away) deltas.push_back(std::move(delta));
    if (change.old_present && !paths.contains(change.old_path)) {
      deltas.push_back(
          {.before = workspace_side(snapshot, change.old_path, change.old_present), .ignored = change.ignored});
    }
  }
  sort_by_path(deltas);
  return deltas;
}

Deltas deltas_between(const Snapshot& from, const Snapshot& to) {
  std::vector<std::string> paths = staged_paths(from);
  std::ranges::move(staged_paths(to), std::back_inserter(paths));
  paths.emplace_back();
  return deltas_at(to, from.state(), to.state(), std::move(paths));
}

Deltas deltas_at(const Snapshot& snapshot, const State& from, const State& to, std::vector<std::string> paths) {
  std::sort(paths.begin(), paths.end());
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  PathComparison comparison(snapshot, from, to);
  Deltas deltas;
  for (const std::string& path : paths) {
    if (auto delta = comparison.at(path)) deltas.push_back(std::move(*delta));
  }
  find_moves(deltas);
  return deltas;
}

Deltas select_deltas(Deltas deltas, const std::vector<std::string>& paths) {
  Selection selection(paths);
  StringMap<bool> moves;  // by old path: whether either name is covered
  for (const Delta& delta : deltas) {
    if (!delta.moved_from.empty())
      moves[delta.moved_from] |= selection.covers(delta.moved_from) || selection.covers(delta.path());
  }
  const auto is_wanted_move = [&](const std::string& path) { return moves.contains(path) && moves.at(path); };
  std::erase_if(deltas, [&](const Delta& delta) {
    return !selection.covers(delta.path()) && !is_wanted_move(delta.after ? delta.moved_from : delta.path());
  });
  selection.require_matches();
  return deltas;
}

}  // namespace stage::stager

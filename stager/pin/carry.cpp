#include "stager/pin/carry.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "data/workspace_lower.h"
#include "layer/compare.h"
#include "stager/git/directories.h"
#include "stager/pin/base_draft.h"
#include "state/normal_form.h"
#include "state/rebase.h"

namespace stage::stager {
namespace {

using layer::Record;
using layer::Version;

// Returns a record that borrows what the base has at a path.
Record borrowed_at(const layer::Workspace& workspace, const std::string& path, const Version& version,
                   layer::NodeId id) {
  Record record = layer::borrowing_record(id, path, version);
  if (S_ISLNK(version.attributes.mode)) record.target = workspace.read_link(path);
  return record;
}

// True if the record equals the `next` base's entry, in its mtime too, so that dropping the record changes nothing in
// the view.
bool shows_the_same(const layer::Snapshot& snapshot, const Record& record, const layer::Workspace& next,
                    const std::string& path, const Version& version) {
  const layer::Attributes attributes = snapshot.attributes(record);
  if (attributes.mode != version.attributes.mode) return false;
  if (record.is_directory()) return true;
  if (attributes.mtime != version.attributes.mtime) return false;
  if (S_ISLNK(attributes.mode)) return record.target == next.read_link(path);
  return !record.is_file() || layer::same_bytes(staged_content(snapshot, record), workspace_content(next, path));
}

void stage_renames_again(const layer::PinnedBase& old, const std::vector<std::string>& paths, layer::WantedView& view) {
  for (const std::string& path : paths) {
    const layer::Manifest::Row* row = view.record_at(path) != nullptr ? old.manifest().find(path) : nullptr;
    const std::string source = row != nullptr ? row->entry().moved_from : "";
    const layer::Base* base = source.empty() || view.record_at(source) != nullptr ? nullptr : view.base_at(source);
    if (base == nullptr || layer::type_of(base->version) != layer::type_of(row->version())) continue;
    Record record = *view.record_at(path);
    if ((record.attributes.mode & S_IFMT) != layer::type_of(base->version)) continue;
    record.origin = {source, base->version};
    view.put(std::move(record));
  }
}

// True for a file in a git directory that is part of the repository's state. Hooks and settings are not: they are
// applied like any other file.
bool is_history_in_git(std::string_view name) {
  const std::string own = split_checkout(name).second;
  return !own.empty() && own != "config" && own != "description" && !is_within(own, "hooks") &&
         !(is_within(own, "info") && own != "info/sparse-checkout" && own != "info/refs");
}

void fill_in_digest(const layer::Workspace& pinned, const std::string& path, layer::Base& base) {
  const auto version = pinned.stat(path);
  if (!version || !base.version.untouched_in(*version)) return;
  if (S_ISLNK(version->attributes.mode)) base.digest = digest_of(pinned.read_link(path));
  try {
    const auto content = version->attributes.size <= kLargestText ? workspace_content(pinned, path) : std::nullopt;
    if (content) base.digest = content->digest();
  } catch (const Error& error) {
    if (error.cause() != EIO) throw;  // The base is damaged. With no digest, any sign of change is a conflict.
  }
}

}  // namespace

std::vector<std::string> differing_paths(const layer::PinnedBase& one, const layer::PinnedBase& other) {
  std::set<std::string> paths;
  for (const auto& [own, opposite] : {std::pair(&one, &other), std::pair(&other, &one)}) {
    for (const std::string_view directory : own->manifest().directories()) {
      for (const layer::Manifest::Row& row : *own->manifest().rows_in(directory)) {
        const layer::Manifest::Row* counterpart = opposite->manifest().find(directory, Name(row.name));
        if (counterpart != nullptr &&
            (counterpart->bytes == row.bytes || is_same_content(row.entry(), counterpart->entry())))
          continue;
        paths.insert(join(directory, row.name));
      }
    }
  }
  return {paths.begin(), paths.end()};
}

std::optional<layer::Base> base_at(const layer::Workspace& workspace, const std::string& path, layer::Area& area) {
  const auto version = workspace.stat(path);
  if (!version) return std::nullopt;
  layer::Base base{*version};
  if (S_ISLNK(version->attributes.mode)) base.digest = digest_of(workspace.read_link(path));
  const auto content = version->attributes.size <= kLargestText ? workspace_content(workspace, path) : std::nullopt;
  if (!content) return base;
  const std::string bytes = content->read_all();
  base.digest = digest_of(bytes);
  if (!looks_binary(bytes)) base.text = area.pack(bytes);
  return base;
}

Record detached(const layer::Snapshot& snapshot, const Record& record, layer::Area& area) {
  Record own = record;
  own.attributes = snapshot.attributes(record);
  own.xattrs = snapshot.xattrs(record);
  if (record.is_file() && record.borrows()) {
    const auto content = snapshot.content(record);
    if (!content) {
      throw Error(fmt::format("a staged file has its contents from {}, which is gone", printable(record.origin->path)),
                  "discard that change, which `stage status` lists as a conflict");
    }
    own.blob = area.store(*content);
  }
  own.origin.reset();
  own.own = layer::kOwnAll;
  return own;
}

Record detached(const layer::Snapshot& snapshot, const std::string& path, layer::NodeId id, layer::Area& area) {
  Record own =
      detached(snapshot, borrowed_at(snapshot.workspace(), path, snapshot.workspace().stat(path).value(), id), area);
  own.attributes.links = 1;
  return own;
}

layer::State restate(const layer::Snapshot& snapshot, const std::shared_ptr<const layer::PinnedBase>& base,
                     layer::Area& area) {
  const layer::State& state = snapshot.state();
  const auto old = snapshot.workspace().pinned();
  layer::Workspace next(snapshot.stage(), snapshot.volume());
  next.use_base(base);
  const std::vector<std::string> paths = differing_paths(*old, *base);
  layer::WantedView view(state);
  std::set<layer::NodeId> to_detach;
  std::map<uint64_t, layer::NodeId> ids;  // by inode number, so that the names of a hard link stay one file
  for (const std::string& path : paths) {
    if (path.empty()) continue;
    const Record* record = state.find(path);
    const auto version = next.stat(path);
    if (record != nullptr && version && shows_the_same(snapshot, *record, next, path, *version)) {
      view.follow(path);
      continue;
    }
    if (record != nullptr) to_detach.insert(record->id);
    if (const auto shown =
            record == nullptr && shows_workspace(state, path) ? snapshot.workspace().stat(path) : std::nullopt) {
      const auto [id, is_first_name] = ids.try_emplace(shown->identity.inode, view.new_id());
      view.show(path, is_first_name ? detached(snapshot, path, id->second, area) : *view.record(id->second));
    }
    view.set_base(path, base_at(next, path, area));
  }
  // A record is also detached if it was moved from a path that differs between the bases, or from a directory above
  // one.
  for (const auto& [id, record] : view.records()) {
    if (!record.origin || id == layer::kRootId) continue;
    const std::string& origin = record.origin->path;
    const auto inner = std::ranges::lower_bound(paths, origin + "/");
    const bool has_moved_above = view.record_at(origin) != &record && inner != paths.end() && is_within(*inner, origin);
    if (has_moved_above || std::ranges::binary_search(paths, origin)) to_detach.insert(id);
  }
  for (const layer::NodeId id : to_detach) {
    if (const Record* record = view.record(id)) view.put(detached(snapshot, *record, area));
  }
  stage_renames_again(*old, paths, view);
  area.sync();
  layer::State restated = least_state(state, view, layer::WorkspaceLower(next, snapshot.data()));
  restated.apply(layer::SetBase{base->id()});
  return restated;
}

PathTest belongs_to_history(const layer::Snapshot& snapshot) {
  const auto base = snapshot.workspace().pinned();
  const bool is_git_volume = snapshot.volume() == store::Volume::git;
  std::vector<std::string> added;
  snapshot.for_each_entry([&](const std::string& path, const Record& record) {
    if (name_of(path) == ".git" && record.is_file() && !parent_of(path).empty() && !snapshot.workspace().stat(path))
      added.emplace_back(parent_of(path));
  });
  return [base, is_git_volume, added](std::string_view path) {
    if (std::ranges::any_of(added, [&](const std::string& top) { return is_within(path, top); })) return true;
    // A submodule's git directory lies inside its parent's, and is listed later. So the search runs backwards, to find
    // the innermost.
    const auto& repositories = base->info().repositories;
    const auto holder = std::find_if(repositories.rbegin(), repositories.rend(), [&](const auto& repository) {
      return repository.is_in_git_volume == is_git_volume && is_within(path, repository.directory);
    });
    if (holder == repositories.rend()) return false;
    const std::string_view name = relative_to(path, holder->directory);
    return is_within(name, "worktrees") || is_history_in_git(name);
  };
}

layer::State over_live_workspace(const layer::Snapshot& snapshot, layer::Area* area) {
  layer::State state = snapshot.state();
  const layer::Workspace live(snapshot.stage(), snapshot.volume());
  const layer::WorkspaceLower lower(live, snapshot.data());
  const PathTest is_history = belongs_to_history(snapshot);
  layer::Transaction steps{layer::SetBase{0}};
  snapshot.for_each_entry([&](const std::string& path, const Record& record) {
    const Record* parent = state.find(parent_of(path));
    if (is_history(path)) {
      steps.emplace_back(layer::Unlink{parent != nullptr ? parent->id : layer::kRootId, std::string(name_of(path))});
      if (record.is_directory() || record.attributes.links == 1) steps.emplace_back(layer::Drop{record.id});
      return;
    }
    if (area == nullptr || !record.is_file() || !record.borrows()) return;
    const layer::Origin& origin = *record.origin;
    const auto there = stat_if_allowed(lower, origin.path);
    // A file that is still at its own path, or has only moved with its directory, goes on borrowing whatever the user
    // has there.
    const bool is_carried = parent != nullptr && parent->borrows() && parent->origin->path == parent_of(origin.path) &&
                            (parent->origin->path != parent_of(path) || origin.path == path);
    if (is_carried || (there && origin.version.untouched_in(*there))) return;
    // A file that was only renamed takes the user's edit along. If its old name is in use again, it is a copy, and gets
    // its own bytes.
    if (there && S_ISREG(there->attributes.mode) && state.find(origin.path) == nullptr) return;
    // The base's file is damaged, which is a conflict for this path alone.
    if (!there && !staged_content(snapshot, record)) return;
    Record own = detached(snapshot, record, *area);
    own.origin = origin;
    own.own = record.own | layer::kOwnContent | layer::kOwnXattrs;
    steps.emplace_back(layer::Put{std::move(own)});
  });
  for (const auto& [directory, claims] : state.all_claims()) {
    for (const auto& [name, base] : claims) {
      const std::string path = join(directory, name);
      const auto there = base.digest || is_history(path) ? std::nullopt : stat_if_allowed(lower, path);
      if (is_history(path)) steps.emplace_back(layer::Release{path});
      if (!there || base.version.untouched_in(*there)) continue;
      layer::Claim claim{path, base};
      fill_in_digest(snapshot.workspace(), path, claim.base);
      steps.emplace_back(std::move(claim));
    }
  }
  state.consume(steps);
  return state;
}

uint32_t base_with_new_times(const store::Stage& stage, uint32_t earlier, uint32_t present,
                             const layer::WantedView& staged, std::vector<std::string>& to_renew) {
  const layer::PinnedBase old(stage, store::Volume::workspace, earlier);
  std::vector<std::string> paths = differing_paths(old, layer::PinnedBase(stage, store::Volume::workspace, present));
  std::erase_if(paths, is_in_git);
  if (paths.empty()) return earlier;
  BaseDraft draft(stage, earlier);
  for (const std::string& path : paths) {
    staged.is_staged(path) ? to_renew.push_back(path) : draft.renew(path);
    draft.renew(parent_of(path));
  }
  draft.publish();
  draft.keep();
  return draft.id();
}

}  // namespace stage::stager

// A record that borrows from a file with several names answers for all of them, but reads through one: its origin's.
// This keeps it true while the user adds, removes and replaces those names.

#include <algorithm>

#include "base/log.h"
#include "layer/layer_internals.h"

namespace stage::layer {
namespace {

// How many names the view shows for a record whose workspace inode is now as `live`.
uint32_t count_links(const State& state, const Workspace& workspace, NodeId id, const Version& live) {
  uint32_t unclaimed = live.attributes.links;
  for (const auto& [directory, claims] : state.all_claims()) {
    for (const auto& [name, base] : claims) {
      const auto there = base.version.identity == live.identity ? workspace.stat(join(directory, name)) : std::nullopt;
      if (there && there->identity == live.identity && unclaimed > 0) --unclaimed;
    }
  }
  uint32_t staged = 0;
  for (const auto& [directory, entries] : state.entries_read()) {
    for (const auto& [name, node] : entries) staged += node == id ? 1 : 0;
  }
  return std::max(unclaimed + staged, 1U);
}

}  // namespace

// For a name at `path` in the workspace, where the record's inode may still be. True if the state was changed.
bool Layer::read_through(Lock& lock, const Record& record, const std::string& path) {
  if (!is_borrowed_link(record) || record.origin->path == path) return false;
  const NodeId id = record.id;
  const Origin origin = *record.origin;
  const auto has_inode = [&](const std::optional<Version>& found) {
    return found && found->identity == origin.version.identity;
  };
  const auto live =
      unlocked(lock, [&] { return has_inode(data_.stat(origin, workspace_)) ? std::nullopt : workspace_.stat(path); });
  const Record* present = state_.record(id);
  if (!has_inode(live) || present == nullptr || !present->borrows() || present->origin != origin) return false;

  Record moved = *present;
  // The rules that applied to it still do.
  if (std::ranges::count(moved.former_paths, origin.path) == 0) moved.former_paths.push_back(origin.path);
  moved.origin = Origin{path, *live};
  moved.own &= ~kNamesKnown;
  save_links(lock, std::move(moved), *live);
  if (present->origin->path != path) return false;
  if (Node* node = nodes_.find(id)) {
    keep_descriptor(lock, *node, nullptr);
    invalidate(lock, *node, true);
  }
  return true;
}

// The same for the names that the kernel has for a node, which it may never look up again. `live` is what is now at the
// origin's path.
bool Layer::read_through_another_name(Lock& lock, Node& node, const std::optional<Version>& live) {
  if (node.record == nullptr || node.is_orphan() || !node.named || !is_borrowed_link(*node.record)) return false;
  if (live && live->identity == node.record->origin->version.identity) return false;
  std::vector<std::string> paths;
  const auto add = [&](const Node& directory, const std::string& name) {
    if (const auto& source = directory.directory->source) paths.push_back(join(*source, name));
  };
  add(*node.parent, node.name);
  for (const auto& [directory, name] : node.make_extras().other_names) add(*directory, name);
  const Record* record = node.record;
  for (const std::string& path : paths) {
    if (read_through(lock, *record, path) || node.record != record) return true;
  }
  return false;
}

// Stores a record with the count of links that it has now.
void Layer::save_links(const Lock& lock, Record record, const Version& live) {
  try {
    record.attributes.links = count_links(state_, workspace_, record.id, live);
    // Below 2, State::record_of_link() would no longer find it.
    record.origin->version.attributes.links = std::max(live.attributes.links, 2U);
    if (record == *state_.record(record.id)) return;
    Transaction steps{Put{std::move(record)}};
    commit(lock, steps);
  } catch (const Error& error) {
    log::warn(error.what());  // As on a full disk. The next look tries again.
  }
}

}  // namespace stage::layer

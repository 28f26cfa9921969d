// A record that borrows from a file with several hard links stands for all of its names, but reads through only one,
// its origin. This file keeps such a record right while the user adds, removes and replaces those names.

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "layer/freshness.h"
#include "layer/record_helpers.h"

namespace stage::layer {
namespace {

// The number of names that the view shows for a record whose workspace inode now has the version `live`.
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

bool Freshness::read_through(LayerLock& lock, const Record& record, const std::string& path) {
  if (!is_borrowed_link(record) || record.origin->path == path) return false;
  const NodeId id = record.id;
  const Origin origin = *record.origin;
  const auto has_inode = [&](const std::optional<Version>& found) {
    return found && found->identity == origin.version.identity;
  };
  const auto examine = [&] { return has_inode(data_.stat(origin, workspace_)) ? std::nullopt : workspace_.stat(path); };
  const auto has_same_origin = [&] {
    const Record* now = state_.record(id);
    return now != nullptr && now->borrows() && now->origin == origin;
  };
  const auto [live, is_current] = read_workspace(lock, examine, has_same_origin);
  if (!is_current || !has_inode(live)) return false;

  const Record* present = state_.record(id);
  Record moved = *present;
  // The policy rules for the old path must go on applying.
  if (std::ranges::count(moved.former_paths, origin.path) == 0) moved.former_paths.push_back(origin.path);
  moved.origin = Origin{path, *live};
  moved.own &= ~kNamesKnown;
  save_link_count(lock, std::move(moved), *live);
  if (present->origin->path != path) return false;
  if (Node* node = nodes_.find(id)) {
    files_.keep_descriptor(lock, *node, nullptr);
    invalidate(lock, *node, true);
  }
  return true;
}

bool Freshness::read_through_another_name(LayerLock& lock, Node& node, const std::optional<Version>& live) {
  if (node.record() == nullptr || node.is_orphan() || !node.is_named() || !is_borrowed_link(*node.record()))
    return false;
  if (live && live->identity == node.record()->origin->version.identity) return false;
  std::vector<std::string> paths;
  const auto add = [&](const Node& directory, const std::string& name) {
    if (const auto& source = directory.directory->source()) paths.push_back(join(*source, name));
  };
  add(*node.parent, node.name);
  for (const auto& [directory, name] : node.make_extras().other_names) add(*directory, name);
  const Record* record = node.record();
  for (const std::string& path : paths) {
    if (read_through(lock, *record, path) || node.record() != record) return true;
  }
  return false;
}

// Commits a record with the link count that the view shows for it now.
void Freshness::save_link_count(const LayerLock& lock, Record record, const Version& live) {
  try {
    record.attributes.links = count_links(state_, workspace_, record.id, live);
    // Below 2, State::record_of_link() would no longer find it.
    record.origin->version.attributes.links = std::max(live.attributes.links, 2U);
    if (record == *state_.record(record.id)) return;
    Transaction steps{Put{std::move(record)}};
    tree_.commit(lock, steps);
  } catch (const Error& error) {
    log::warn(error.what());  // The disk may be full. The next refresh tries again.
  }
}

// After the user's `ln a/f b/g`, the watch on a reports neither the new link nor a write through it. So f must stop
// being fresh.
void Freshness::look_for_new_links(LayerLock& lock, const std::vector<std::string>& paths) {
  const auto linked = read_workspace(lock, [&] {
    std::vector<Version> versions;
    for (const std::string& path : paths) {
      const auto version = workspace_.stat(path);
      if (version && version->attributes.links > 1) versions.push_back(*version);
    }
    return versions;
  });
  for (const Version& version : linked) {
    Node* node = nodes_.find(state_.match(version).id);
    if (node != nullptr && node->is_fresh() && node->borrows()) invalidate(lock, *node, false);
  }
}

}  // namespace stage::layer

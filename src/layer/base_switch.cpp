// Moving a mounted, pinned stage to another base, as `stage sync` does. The nodes treat each difference between the two
// bases as they treat an edit of the user's in a live stage.

#include <dirent.h>

#include <algorithm>
#include <set>

#include "data/pinned_base.h"
#include "layer/layer_internals.h"

namespace stage::layer {
namespace {

// The names in a directory that differ between two bases. That includes a live entry which only one base's rules
// ignore.
std::set<std::string> differing_names(const PinnedBase& old, const PinnedBase& next, const Workspace& real,
                                      const std::string& directory) {
  std::set<std::string> names;
  for (const auto& [one, other] : {std::pair(&old, &next), std::pair(&next, &old)}) {
    const std::vector<Manifest::Row>* rows = one->manifest().rows_in(directory);
    if (rows == nullptr) continue;
    for (const Manifest::Row& row : *rows) {
      const Manifest::Row* counterpart = other->manifest().find(directory, Name(row.name));
      if (!row.name.empty() && (counterpart == nullptr || counterpart->version() != row.version()))
        names.emplace(row.name);
    }
  }
  if (old.info().rules == next.info().rules && names.empty()) return names;
  try {
    for (DirectoryEntry& entry : real.real_list(directory)) {
      const std::string path = join(directory, entry.name);
      const bool is_directory = entry.type == DT_DIR;
      if (old.shows_live(path, is_directory) != next.shows_live(path, is_directory))
        names.insert(std::move(entry.name));
    }
  } catch (const Error& error) {
    if (error.cause() != EACCES) throw;
  }
  return names;
}

}  // namespace

// Runs before the steps are committed, so that a base that cannot be read changes nothing.
Layer::BaseSwitch Layer::prepare_base_switch(const LayerLock& /*lock*/, const Transaction& steps) {
  BaseSwitch planned;
  for (const Step& step : steps) {
    const auto* wanted = std::get_if<SetBase>(&step);
    if (wanted != nullptr && wanted->id != state_.base()) planned.next = workspace_.open_base(wanted->id);
  }
  const auto old = workspace_.pinned();
  if (!planned.next || !old) return planned;
  std::vector<Node*> directories;
  nodes_.for_each([&](Node& node) {
    if (node.directory && node.directory->source()) directories.push_back(&node);
  });
  for (Node* directory : directories) {
    const std::string& source = *directory->directory->source();
    for (const std::string& name : differing_names(*old, *planned.next, workspace_, source)) {
      const bool was_staged = state_.child(directory->id, Name(name)) != nullptr || state_.claim(source, Name(name));
      Node* node = NodeTable::child(*directory, Name(name));
      const auto before = was_staged ? std::nullopt : workspace_.stat_in(source, Name(name));
      Notice notice{directory, name};
      if (before) notice = {directory, name, before->attributes.mode & S_IFMT, before->attributes, node};
      planned.names.push_back({std::move(notice), was_staged});
    }
  }
  for (const BaseSwitch::Changed& changed : planned.names) {
    planned.pins.emplace_back(nodes_, changed.notice.directory);
    planned.pins.emplace_back(nodes_, changed.notice.node);
  }
  return planned;
}

void Layer::finish_base_switch(const LayerLock& lock, BaseSwitch& planned) {
  if (!planned.next) return;
  freshness_.invalidate(lock, root(), true);
  // The deepest come first, so that watchers hear of a deleted directory's contents before they hear of the directory.
  std::ranges::stable_sort(planned.names, std::greater(), [](const BaseSwitch::Changed& changed) {
    return changed.notice.directory->directory->source().value_or("").size();
  });
  for (BaseSwitch::Changed& changed : planned.names) {
    Node& directory = *changed.notice.directory;
    const std::string name = changed.notice.name;
    Node* node = NodeTable::child(directory, Name(name));
    const auto source = node != nullptr && node->directory ? node->directory->source() : std::nullopt;
    const auto now = source ? workspace_.stat(*source) : std::nullopt;
    const bool stays = now && now->identity == node->version.identity;
    if (!changed.was_staged && !stays) notices_.add(lock, std::move(changed.notice));
    freshness_.invalidate(lock, directory, true);
    if (!stays) freshness_.invalidate_name(lock, directory, Name(name));
    if (node == nullptr || !node->borrows()) continue;
    // A file that has been replaced keeps its pages for those who have it open.
    node->directory && !stays ? freshness_.invalidate_tree(lock, *node)
                              : freshness_.invalidate(lock, *node, stays || !files_.may_be_open(*node));
  }
}

}  // namespace stage::layer

#include "layer/view_before_edit.h"

#include <algorithm>
#include <set>

namespace stage::layer {
namespace {

// The last component of each path that the edit changes.
std::unordered_set<std::string_view> names_in_edit(const Transaction& steps, std::span<const std::string> paths) {
  std::unordered_set<std::string_view> names;
  for (const Step& step : steps) {
    if (const auto* link = std::get_if<Link>(&step)) names.insert(link->name);
    if (const auto* claim = std::get_if<Claim>(&step)) names.insert(name_of(claim->path));
  }
  for (const std::string& path : paths) names.insert(name_of(path));
  return names;
}

size_t depth_of(const Node& node) {
  size_t depth = 0;
  for (const Node* at = node.parent; at != nullptr; at = at->parent) ++depth;
  return depth;
}

// Lists a workspace directory. The list is empty if it cannot be read, since the view then shows nothing in it either.
std::vector<DirectoryEntry> list_if_possible(const Workspace& workspace, const std::optional<std::string>& path) {
  try {
    return path ? workspace.list(*path) : std::vector<DirectoryEntry>();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Layer::ViewBeforeEdit::ViewBeforeEdit(Layer& layer, const LayerLock& lock, const Transaction& steps,
                                      std::span<const std::string> moved_paths)
    : layer_(layer), lock_(lock) {
  if (!layer.notices_.is_started(lock)) return;
  for (const std::string& path : moved_paths) moved_names_.emplace(parent_of(path), name_of(path));
  const auto edited_names = names_in_edit(steps, moved_paths);
  layer.nodes_.for_each([&](Node& node) {
    if (!node.directory || !node.is_named()) return;
    KnownDirectory known{Pin(layer.nodes_, &node), depth_of(node), contents_of(node)};
    node.directory->children.for_each([&](const std::string& name, Node* child) {
      if (child != nullptr && (child->record() != nullptr || edited_names.contains(name)))
        known.children.emplace(name, KnownChild{Pin(layer.nodes_, child), child->attributes()});
    });
    directories_.push_back(std::move(known));
  });
}

Layer::ViewBeforeEdit::Meaning Layer::ViewBeforeEdit::Contents::meaning_of(const std::string& name) const {
  if (const auto found = names.find(name); found != names.end()) return found->second;
  return {.workspace_path = source ? std::optional(join(*source, name)) : std::nullopt};
}

Layer::ViewBeforeEdit::Contents Layer::ViewBeforeEdit::contents_of(const Node& directory) const {
  if (directory.is_removed()) return {};
  const State& state = layer_.state_;
  Contents contents{directory.directory->source()};
  if (const State::Claims* claims = contents.source ? state.claims_in(*contents.source) : nullptr) {
    for (const auto& [name, base] : *claims) contents.names[name];
  }
  if (const State::Entries* entries = directory.has_entries() ? state.entries(directory.id) : nullptr) {
    for (const auto& [name, id] : *entries) {
      if (const Record* record = state.record(id)) contents.names[name].staged = *record;
    }
  }
  return contents;
}

void Layer::ViewBeforeEdit::notice_differences() {
  // Watchers must hear of a deleted directory's contents before they hear of the directory.
  std::vector<const KnownDirectory*> deepest_first;
  for (const KnownDirectory& directory : directories_) deepest_first.push_back(&directory);
  std::sort(deepest_first.begin(), deepest_first.end(), [](auto* a, auto* b) { return a->depth > b->depth; });
  for (const KnownDirectory* directory : deepest_first) compare(*directory);
}

void Layer::ViewBeforeEdit::compare(const KnownDirectory& directory) {
  const Contents& before = directory.contents;
  const Contents after = contents_of(*directory.node);
  std::set<std::string> names;
  for (const Contents* contents : {&before, &after}) {
    for (const auto& [name, meaning] : contents->names) names.insert(name);
    if (before.source == after.source) continue;
    for (auto& entry : list_if_possible(layer_.workspace_, contents->source)) names.insert(std::move(entry.name));
  }
  for (const std::string& name : names) {
    const Meaning was = before.meaning_of(name);
    const Meaning is = after.meaning_of(name);
    if (was.staged == is.staged && was.workspace_path == is.workspace_path) continue;
    const bool has_own_bytes = was.staged && is.staged && !was.staged->borrows() && !is.staged->borrows();
    notice(directory, name, was, has_own_bytes && was.staged->blob != is.staged->blob);
  }

  // If the verb has changed a name only in the workspace, the directory's watch reports that. An unwatched directory
  // needs a notice from here.
  if (!after.source || directory.node->directory->is_tracked()) return;
  const auto [first, last] = moved_names_.equal_range(*after.source);
  for (auto moved = first; moved != last; ++moved) {
    const std::string name(moved->second);
    if (!names.contains(name)) layer_.notices_.add(lock_, {directory.node.get(), name, S_IFREG});
  }
}

void Layer::ViewBeforeEdit::notice(const KnownDirectory& directory, const std::string& name, const Meaning& before,
                                   bool is_rewritten) {
  Notice notice{.directory = directory.node.get(), .name = name, .is_rewritten = is_rewritten};
  if (const auto child = directory.children.find(name); child != directory.children.end()) {
    notice.node = child->second.node.get();
    notice.attributes = child->second.attributes;
  } else if (before.staged) {
    notice.attributes = before.staged->attributes;
  } else {
    notice.workspace_path = before.workspace_path;
  }
  if (notice.attributes) notice.type = notice.attributes->mode & S_IFMT;
  layer_.notices_.add(lock_, std::move(notice));
}

}  // namespace stage::layer

#include <climits>

#include "layer/layer_internals.h"

namespace stage::layer {
namespace {

// The steps that remove a hollow node and the hollow ones under it.
void drop_hollow(const State& state, NodeId directory, const std::string& name, const Record& record,
                 Transaction& steps) {
  if (const State::Entries* entries = state.entries(record.id)) {
    for (const auto& [inner_name, id] : *entries) {
      if (const Record* inner = state.record(id)) drop_hollow(state, record.id, inner_name, *inner, steps);
    }
  }
  steps.emplace_back(Unlink{directory, name});
  steps.emplace_back(Drop{record.id});
  if (state.claim(record.origin->path) != nullptr) steps.emplace_back(Release{record.origin->path});
}

int64_t count_extra_subdirectories(const State& state, const Node& node) {
  const auto& source = node.directory->source;
  int64_t count = 0;
  if (const State::Entries* entries = node.is_orphan() ? nullptr : state.entries(node.id)) {
    for (const auto& [name, id] : *entries) {
      const Record* record = state.record(id);
      if (record == nullptr || !record->is_directory()) continue;
      const bool on_the_way = source && record->borrows() && record->origin->path == join(*source, name) &&
                              state.claim(*source, Name(name)) == nullptr;
      if (!on_the_way) ++count;
    }
  }
  if (const State::Claims* claims = source ? state.claims_in(*source) : nullptr) {
    for (const auto& [name, base] : *claims) count -= S_ISDIR(base.version.attributes.mode) ? 1 : 0;
  }
  return count;
}

}  // namespace

Found Layer::lookup(Node& directory, Name name) {
  if (name.size() > NAME_MAX) throw Errno(ENAMETOOLONG);
  Lock lock = enter();
  const Pin node = resolve(lock, directory, name);
  if (node) return found(lock, *node);
  return {.name_lasting = directory.directory->is_tracked() && nodes_.note_absent(directory, name)};
}

void Layer::hold(Node& node) {
  const Lock lock = enter();
  ++node.references;
}

void Layer::forget(Node& node, uint64_t references) {
  const Lock lock = enter();
  nodes_.release(node, references);
}

std::vector<std::string> Layer::known_paths(const Node& node) {
  const Lock lock = enter();
  return layer::known_paths(node);
}

// The lock is held from the moment at which the answer was true.
Layer::Pin Layer::resolve(Lock& lock, Node& directory, Name name) {
  if (!directory.directory) throw Errno(ENOTDIR);
  for (;;) {
    if (directory.removed) return {*this, nullptr};
    watch(lock, directory);
    Node* known = NodeTable::child(directory, name);
    if (known != nullptr && known->fresh && (known->record != nullptr || directory.directory->is_tracked())) {
      // A file may also be known by a name that it has lost in the workspace, where it is fresh by another.
      const bool is_last_name = known->parent == &directory && known->name == name;
      if (known->record == nullptr ? is_last_name : state_.child(directory.id, name) == known->record) {
        if (!is_last_name) place(lock, directory, name, *known);
        return {*this, known};
      }
    }
    const Record* staged = directory.has_entries() ? state_.child(directory.id, name) : nullptr;
    const auto node = staged != nullptr ? resolve_staged(lock, directory, name, *staged)
                                        : resolve_in_workspace(lock, directory, name);
    if (!node) continue;
    if (*node == nullptr && NodeTable::child(directory, name) != nullptr) {
      // A listing may be the first to find it gone, and then the kernel still has the name.
      listener_.name_changed(directory, name);
      nodes_.detach(directory, name);
    }
    return {*this, *node};
  }
}

// Both of these give nothing if things changed while the lock was dropped.
std::optional<Node*> Layer::resolve_staged(Lock& lock, Node& directory, Name name, const Record& record) {
  std::optional<Version> live;
  if (record.borrows()) {
    const Origin origin = *record.origin;
    poller_.poke();
    live = unlocked(lock, [&] { return data_.stat(origin, workspace_); });
    if (state_.child(directory.id, name) != &record || record.origin != origin) return std::nullopt;
  }
  const auto& source = directory.directory->source;
  if (!live && source && state_.is_hollow(record, join(*source, name))) {
    Transaction steps;
    drop_hollow(state_, directory.id, std::string(name), record, steps);
    commit(lock, steps);
    directory.directory->extra_subdirectories.reset();
    return std::nullopt;
  }
  Node& node = node_for(lock, record);
  place(lock, directory, name, node);
  if (live && !node.fresh) learn(lock, node, *live);
  return &node;
}

std::optional<Node*> Layer::resolve_in_workspace(Lock& lock, Node& directory, Name name) {
  Directory& inside = *directory.directory;
  const auto is_covered = [&] {
    return !inside.source || state_.claim(*inside.source, name) != nullptr ||
           workspace_.is_hidden(*inside.source, name) || is_masked(*inside.source, name);
  };
  if (is_covered()) return nullptr;

  const std::string source = *inside.source;
  const uint32_t generation = directory.generation;
  poller_.poke();
  const auto version = unlocked(lock, [&] { return workspace_.stat_in(source, name); });
  if (inside.source != source || is_covered() || state_.child(directory.id, name) != nullptr) return std::nullopt;
  // In a directory that changes without pause this may be the best answer there is: give it, and have it asked again.
  const bool overtaken = generation != directory.generation;
  if (overtaken) listener_.name_changed(directory, name);
  if (!version) return nullptr;

  Node& node = node_for(lock, directory, *version);
  place(lock, directory, name, node);
  // A directory that is fresh has a watch of its own, which may know better by now.
  if (node.borrows() && !(node.directory && node.fresh)) learn(lock, node, *version);
  if (node.record == nullptr && !node.directory) {
    // A write through another link is reported only to that link's directory.
    node.fresh = inside.is_tracked() && version->attributes.links == 1 && !overtaken;
  }
  return &node;
}

// An applied file goes on showing its old inode number only until that means another file again.
void Layer::take_back_number(const Lock& /*lock*/, NodeId number) {
  Node* borrower = nodes_.borrower_of(number);
  if (borrower == nullptr) return;
  nodes_.show_as(*borrower, borrower->id, borrower->id);
  listener_.node_changed(*borrower, false);
}

Node& Layer::node_for(const Lock& lock, const Record& record) {
  Node* known = nodes_.find(record.id);
  if (known != nullptr && known->record == &record) return *known;
  Node& node = nodes_.add(record.id, version_of(record));
  bind(lock, node, record);
  take_back_number(lock, node.id);
  return node;
}

Node& Layer::node_for(const Lock& lock, const Node& directory, const Version& version) {
  const State::Match match = state_.match(version);
  if (match.record != nullptr) return node_for(lock, *match.record);
  Node* known = nodes_.find(match.id);
  const bool same = known != nullptr && known->record == nullptr && !known->removed &&
                    known->version.identity == version.identity && same_type(known->attributes(), version.attributes);
  if (!same || (known->directory && is_within(directory, *known))) {
    Node& node = nodes_.add(match.id, version);
    take_back_number(lock, node.id);
    return node;
  }
  known->attributes().links = version.attributes.links;  // It decides whether the node keeps its other names.
  return *known;
}

void Layer::place(const Lock& lock, Node& directory, Name name, Node& node) {
  const Node* before = NodeTable::child(directory, name);
  if (before != nullptr && before != &node && before->directory) workspace_.forget_directories();
  // It loses its other names here, and a report that comes later would not find them to tell the kernel.
  if (node.named && (node.directory || node.attributes().links <= 1) &&
      (node.parent != &directory || node.name != name)) {
    listener_.name_changed(*node.parent, Name(node.name));
    if (node.extras) {
      for (const auto& [parent, other] : node.extras->other_names) listener_.name_changed(*parent, Name(other));
    }
  }
  nodes_.attach(directory, name, node);
  if (node.directory && update_source(lock, node) && !node.directory->children.empty()) invalidate_tree(lock, node);
}

Found Layer::found(const Lock& lock, Node& node) {
  const bool staged_name = node.record != nullptr && !node.borrows() && node.attributes().links == 1;
  return {
      .node = &node,
      .stat = stat_of(lock, node),
      .name_lasting = staged_name || node.parent->directory->is_tracked(),
      .was_known = node.references++ > 1,
      .has_other_paths = has_paths_of_its_own(node),
  };
}

Stat Layer::stat_of(const Lock& /*lock*/, Node& node) {
  Stat stat{node.inode, node.attributes(), node.fresh};
  uint32_t& links = stat.attributes.links;
  if (node.removed) {
    links = 0;
  } else if (node.directory && node.record != nullptr) {
    auto& extra = node.directory->extra_subdirectories;
    if (!extra) extra = count_extra_subdirectories(state_, node);
    // A file system that does not count subdirectories says 1.
    const int64_t own = node.borrows() ? links : 2;
    if (own > 1) links = static_cast<uint32_t>(std::max<int64_t>(2, own + *extra));
  }
  return stat;
}

}  // namespace stage::layer

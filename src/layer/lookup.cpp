#include <climits>

#include "base/log.h"
#include "data/workspace_lower.h"
#include "layer/assumed_opens.h"
#include "layer/layer_internals.h"
#include "layer/work_ahead.h"

namespace stage::layer {
namespace {

constexpr int kMostFollowings = 4;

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
  const bool is_tracked = directory.directory->is_tracked() && !recheck_if_unwatched(lock, directory);
  if (may_be_foreign_sidecar(lock, directory, name)) return {};
  return {.name_lasting = is_tracked && nodes_.note_absent(directory, name)};
}

void Layer::hold(Node& node) {
  const Lock lock = enter();
  ++node.references;
}

void Layer::forget(Node& node, uint64_t references) {
  Lock lock = enter();
  if (assumed_ && node.is_file() && node.references <= references) {
    assumed_->close(lock, node);
    // Only now is it certain that no idle connection has it open.
    if (databases_.contains(node.id)) release_database(lock, node);
  }
  nodes_.release(node, references);
}

std::vector<std::string> Layer::known_paths(const Node& node) {
  const Lock lock = enter();
  return layer::known_paths(node);
}

// The lock is held from the moment at which the answer was true.
Layer::Pin Layer::resolve(Lock& lock, Node& directory, Name name) {
  if (!directory.directory) throw Errno(ENOTDIR);
  for (int tries = 0;; ++tries) {
    if (directory.removed) return {*this, nullptr};
    watch(lock, directory);
    Node* known = NodeTable::child(directory, name);
    if (known != nullptr && known->fresh &&
        (directory.directory->is_tracked() ||
         (known->record != nullptr && !could_follow(lock, directory, name, *known->record)))) {
      // A file may also be known by a name that it has lost in the workspace, where it is fresh by another.
      const bool is_last_name = known->parent == &directory && known->name == name;
      if (known->record == nullptr ? is_last_name : state_.child(directory.id, name) == known->record) {
        if (!is_last_name) place(lock, directory, name, *known);
        return {*this, known};
      }
    }
    const Record* staged = directory.has_entries() ? state_.child(directory.id, name) : nullptr;
    // A workspace file that changes without pause must not hold the answer back.
    const bool may_follow = tries < kMostFollowings;
    const auto node = staged != nullptr ? resolve_staged(lock, directory, name, *staged, may_follow)
                                        : resolve_in_workspace(lock, directory, name, may_follow);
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
std::optional<Node*> Layer::resolve_staged(Lock& lock, Node& directory, Name name, const Record& record,
                                           bool may_follow) {
  const NodeId id = record.id;
  const auto origin = record.borrows() ? record.origin : std::nullopt;
  const auto is_unchanged = [&] {
    return state_.record(id) == &record && state_.child(directory.id, name) == &record &&
           (record.borrows() ? record.origin == origin : !origin);
  };
  std::optional<Version> there;  // at the origin's path
  std::optional<Version> live;   // what the record borrows, which an apply may have taken away from there
  if (origin) {
    poller_.poke();
    unlocked(lock, [&] {
      there = stat_if_allowed(WorkspaceLower(workspace_, data_), origin->path);
      live = there && there->identity == origin->version.identity ? there : data_.stat(*origin, workspace_);
    });
    if (!is_unchanged()) return std::nullopt;
  }
  if (may_follow && (catch_up_entry(lock, directory, name, record, there) || !is_unchanged())) return std::nullopt;
  Node& node = node_for(lock, record);
  place(lock, directory, name, node);
  if (live && !node.fresh) learn(lock, node, *live);
  return &node;
}

// `live` is what is at the origin's path, for a record that borrows. True if the state was changed.
bool Layer::catch_up_entry(Lock& lock, Node& directory, Name name, const Record& record,
                           const std::optional<Version>& live) {
  if (!could_follow(lock, directory, name, record)) return false;
  const auto& source = directory.directory->source;
  const Base* base = source ? state_.claim(*source, name) : nullptr;
  const bool is_in_place =
      live && same_type(live->attributes, record.attributes) && source && record.origin->path == join(*source, name);
  if (is_in_place && (base == nullptr || base->version.untouched_in(*live))) return false;
  const bool has_lost_origin = record.borrows() && (!live || live->identity != record.origin->version.identity);
  try {
    if (has_lost_origin && base != nullptr && read_through(lock, record, join(*source, name))) return true;
    return follow_workspace(lock, directory, name);
  } catch (const Error& error) {
    log::warn(error.what());  // As on a full disk. The entry shows what it did.
    return false;
  }
}

std::optional<Node*> Layer::resolve_in_workspace(Lock& lock, Node& directory, Name name, bool may_follow) {
  Directory& inside = *directory.directory;
  const auto is_covered = [&] {
    return !inside.source || state_.claim(*inside.source, name) != nullptr ||
           workspace_.is_hidden(*inside.source, name) || is_masked(*inside.source, name);
  };
  if (is_covered()) return nullptr;

  const std::string source = *inside.source;
  const uint32_t generation = directory.generation;
  poller_.poke();
  auto version = ahead_ ? ahead_->examined(lock, directory, name) : std::nullopt;
  if (!version) version = unlocked(lock, [&] { return workspace_.stat_in(source, name); });
  if (version && S_ISREG(version->attributes.mode) && is_foreign_sidecar(lock, directory, name)) version.reset();
  const Record* linked = version && version->attributes.links > 1 ? state_.match(*version).record : nullptr;
  if (linked != nullptr && may_follow && read_through(lock, *linked, join(source, name))) return std::nullopt;
  if (inside.source != source || is_covered() || state_.child(directory.id, name) != nullptr) return std::nullopt;
  // In a directory that changes without pause this may be the best answer there is: give it, and have it asked again.
  const bool overtaken = generation != directory.generation;
  if (overtaken) listener_.name_changed(directory, name);
  if (!version) return nullptr;

  if (!outdated_directories_.empty()) take_over_directory(lock, join(source, name), *version);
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
  // The user has turned a tree inside out. Unlike a record, a workspace directory can have a second node.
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
  const bool has_other_paths = has_paths_of_its_own(node);
  // No watch on this directory reports on the origin of a file that was moved here, or is linked to from here.
  const bool is_borrowed_from_afar = has_other_paths && node.record != nullptr && node.borrows() && !node.directory;
  const bool name_lasting = node.parent->directory->is_tracked()
                                ? !is_borrowed_from_afar
                                : node.record != nullptr && node.attributes().links == 1 &&
                                      !could_follow(lock, *node.parent, Name(node.name), *node.record);
  return {
      .node = &node,
      .stat = stat_of(lock, node),
      .name_lasting = name_lasting,
      .was_known = node.references++ > 1,
      .has_other_paths = has_other_paths,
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

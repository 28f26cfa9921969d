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
  const auto& source = node.directory->source();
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
  LayerLock lock(mutex_);
  const Pin node = resolve(lock, directory, name);
  if (node) return found(lock, *node);
  const bool is_tracked = directory.directory->is_tracked() && !rechecks_.add_if_unwatched(lock, directory);
  if (may_be_foreign_sidecar(lock, directory, name)) return {};
  return {.name_lasting = is_tracked && nodes_.note_absent(directory, name)};
}

void Layer::hold(Node& node) {
  const LayerLock lock(mutex_);
  ++node.references;
}

void Layer::forget(Node& node, uint64_t references) {
  LayerLock lock(mutex_);
  if (assumed_ && node.is_file() && node.references <= references) {
    assumed_->close(lock, node);
    // A view without opens cannot see a connection close. Only when the kernel forgets the file is it certain that no
    // program has the database open.
    if (databases_.contains(node.id)) release_database(lock, node);
  }
  nodes_.release(node, references);
}

std::vector<std::string> Layer::known_paths(const Node& node) {
  const LayerLock lock(mutex_);
  return layer::known_paths(node);
}

// Finds the node that a name leads to, or null. It may drop the lock, but the answer is true when it returns with the
// lock held.
Pin Layer::resolve(LayerLock& lock, Node& directory, Name name) {
  if (!directory.directory) throw Errno(ENOTDIR);
  for (int tries = 0;; ++tries) {
    if (directory.is_removed()) return {nodes_, nullptr};
    freshness_.watch(lock, directory);
    Node* known = NodeTable::child(directory, name);
    if (known != nullptr && known->is_fresh() &&
        (directory.directory->is_tracked() ||
         (known->record() != nullptr && !rechecks_.could_follow(lock, directory, name, *known->record())))) {
      // A hard link may be fresh through one name although the workspace has lost another. So an untouched node is
      // trusted only under its last name.
      const bool is_last_name = known->parent == &directory && known->name == name;
      if (known->record() == nullptr ? is_last_name : state_.child(directory.id, name) == known->record()) {
        if (!is_last_name) place(lock, directory, name, *known);
        return {nodes_, known};
      }
    }
    const Record* staged = staged_child(state_, directory, name);
    // Bringing the entry to normal form restarts the lookup. A workspace file that changes constantly must not keep
    // that going for ever.
    const bool may_follow = tries < kMostFollowings;
    const auto node = staged != nullptr ? resolve_staged(lock, directory, name, *staged, may_follow)
                                        : resolve_in_workspace(lock, directory, name, may_follow);
    if (!node) continue;
    if (*node == nullptr && NodeTable::child(directory, name) != nullptr) {
      // This may be a lookup for a listing. The kernel has then not asked for the name, and still has it cached.
      listener_.name_changed(directory, name);
      nodes_.detach(directory, name);
    }
    return {nodes_, *node};
  }
}

// This and resolve_in_workspace() return null for an absent name. They return nothing if the state changed while the
// lock was dropped, and resolve() then starts again.
std::optional<Node*> Layer::resolve_staged(LayerLock& lock, Node& directory, Name name, const Record& record,
                                           bool may_follow) {
  const NodeId id = record.id;
  const auto origin = record.borrows() ? record.origin : std::nullopt;
  const auto is_unchanged = [&] {
    return state_.record(id) == &record && state_.child(directory.id, name) == &record &&
           (record.borrows() ? record.origin == origin : !origin);
  };
  std::optional<Version> there;  // what is at the origin's path now
  std::optional<Version> live;   // what the record borrows, which an apply may have taken away from there
  if (origin) {
    const auto examine = [&] {
      there = stat_if_allowed(WorkspaceLower(workspace_, data_), origin->path);
      return there && there->identity == origin->version.identity ? there : data_.stat(*origin, workspace_);
    };
    const auto examined = freshness_.read_workspace(lock, examine, is_unchanged);
    if (!examined.is_current) return std::nullopt;
    live = examined.value;
  }
  if (may_follow && (catch_up_entry(lock, directory, name, record, there) || !is_unchanged())) return std::nullopt;
  Node& node = node_for(lock, record);
  place(lock, directory, name, node);
  if (live && !node.is_fresh()) freshness_.learn(lock, node, *live);
  return &node;
}

// Brings an entry to normal form as it is looked up (see following.cpp). For a record that borrows, `live` is what is
// now at its origin's path. True if the state was changed.
bool Layer::catch_up_entry(LayerLock& lock, Node& directory, Name name, const Record& record,
                           const std::optional<Version>& live) {
  if (!rechecks_.could_follow(lock, directory, name, record)) return false;
  const auto& source = directory.directory->source();
  const Base* base = source ? state_.claim(*source, name) : nullptr;
  const bool is_in_place =
      live && same_type(live->attributes, record.attributes) && source && record.origin->path == join(*source, name);
  if (is_in_place && (base == nullptr || base->version.untouched_in(*live))) return false;
  const bool has_lost_origin = record.borrows() && (!live || live->identity != record.origin->version.identity);
  try {
    if (has_lost_origin && base != nullptr && freshness_.read_through(lock, record, join(*source, name))) return true;
    return follow_workspace(lock, directory, name);
  } catch (const Error& error) {
    log::warn(error.what());  // The disk may be full. The entry then goes on showing what it did.
    return false;
  }
}

std::optional<Node*> Layer::resolve_in_workspace(LayerLock& lock, Node& directory, Name name, bool may_follow) {
  Directory& inside = *directory.directory;
  const auto is_covered = [&] {
    return !inside.source() || state_.claim(*inside.source(), name) != nullptr ||
           workspace_.is_hidden(*inside.source(), name) || is_masked(*inside.source(), name);
  };
  if (is_covered()) return nullptr;

  const std::string source = *inside.source();
  const auto is_unchanged = Freshness::unchanged(directory);
  auto version = ahead_ ? ahead_->examined(lock, directory, name) : std::nullopt;
  if (!version) version = freshness_.read_workspace(lock, [&] { return workspace_.stat_in(source, name); });
  if (version && S_ISREG(version->attributes.mode) && is_foreign_sidecar(lock, directory, name)) version.reset();
  const Record* linked = version && version->attributes.links > 1 ? state_.match(*version).record : nullptr;
  if (linked != nullptr && may_follow && freshness_.read_through(lock, *linked, join(source, name)))
    return std::nullopt;
  if (inside.source() != source || is_covered() || state_.child(directory.id, name) != nullptr) return std::nullopt;
  // The directory may have changed while it was read. Trying again might never end, so give this answer, and have the
  // kernel ask again next time.
  const bool is_current = is_unchanged();
  if (!is_current) listener_.name_changed(directory, name);
  if (!version) return nullptr;

  if (freshness_.has_outdated_directories(lock)) freshness_.take_over_directory(lock, join(source, name), *version);
  Node& node = node_for(lock, directory, *version);
  place(lock, directory, name, node);
  freshness_.learn_from_lookup(lock, node, *version, is_current);
  return &node;
}

Node& Layer::node_for(const LayerLock& lock, const Record& record) {
  Node* known = nodes_.find(record.id);
  if (known != nullptr && known->record() == &record) return *known;
  Node& node = nodes_.add(record.id, version_of(record));
  tree_.bind(lock, node, record);
  freshness_.take_back_number(lock, node.id);
  return node;
}

Node& Layer::node_for(const LayerLock& lock, const Node& directory, const Version& version) {
  const State::Match match = state_.match(version);
  if (match.record != nullptr) return node_for(lock, *match.record);
  Node* known = nodes_.find(match.id);
  const bool same = known != nullptr && known->record() == nullptr && !known->is_removed() &&
                    known->version.identity == version.identity && same_type(known->attributes(), version.attributes);
  // After the user's `mv a/b t; mv a t/a`, the node of a would have to move below its own child. A workspace directory
  // can simply get a second node instead.
  if (!same || (known->directory && is_within(directory, *known))) {
    Node& node = nodes_.add(match.id, version);
    freshness_.take_back_number(lock, node.id);
    return node;
  }
  known->attributes().links = version.attributes.links;  // NodeTable::attach() needs the present link count.
  return *known;
}

void Layer::place(const LayerLock& lock, Node& directory, Name name, Node& node) {
  const Node* before = NodeTable::child(directory, name);
  if (before != nullptr && before != &node && before->directory) freshness_.forget_directories(lock);
  // The node is about to lose its old names. Tell the kernel now, since a later inotify event would no longer find
  // them.
  if (node.is_named() && (node.directory || node.attributes().links <= 1) &&
      (node.parent != &directory || node.name != name)) {
    listener_.name_changed(*node.parent, Name(node.name));
    if (node.extras) {
      for (const auto& [parent, other] : node.extras->other_names) listener_.name_changed(*parent, Name(other));
    }
  }
  nodes_.attach(directory, name, node);
  if (node.directory && freshness_.update_source(lock, node) && !node.directory->children.empty())
    freshness_.invalidate_tree(lock, node);
}

Found Layer::found(const LayerLock& lock, Node& node) {
  const bool has_other_paths = has_paths_of_its_own(node);
  // A file that was moved or linked here may have its origin in another directory, which this one's watch does not
  // cover.
  const bool is_borrowed_from_afar = has_other_paths && node.record() != nullptr && node.borrows() && !node.directory;
  const bool name_lasting = node.parent->directory->is_tracked()
                                ? !is_borrowed_from_afar
                                : node.record() != nullptr && node.attributes().links == 1 &&
                                      !rechecks_.could_follow(lock, *node.parent, Name(node.name), *node.record());
  return {
      .node = &node,
      .stat = stat_of(lock, node),
      .name_lasting = name_lasting,
      .was_known = node.references++ > 1,
      .has_other_paths = has_other_paths,
  };
}

Stat Layer::stat_of(const LayerLock& /*lock*/, Node& node) {
  Stat stat{node.inode, node.attributes(), node.is_fresh()};
  uint32_t& links = stat.attributes.links;
  if (node.is_removed()) {
    links = 0;
  } else if (node.directory && node.record() != nullptr) {
    auto& extra = node.directory->extra_subdirectories;
    if (!extra) extra = count_extra_subdirectories(state_, node);
    // A file system that does not count subdirectories, such as btrfs, always reports 1. So do we then.
    const int64_t own = node.borrows() ? links : 2;
    if (own > 1) links = static_cast<uint32_t>(std::max<int64_t>(2, own + *extra));
  }
  return stat;
}

void Layer::expire_name(const Node& directory, Name name) {
  const LayerLock lock(mutex_);
  listener_.name_changed(directory, name);
}

Layer::PathNodes::PathNodes(Layer& layer, LayerLock& lock, std::string_view path, bool merges) : end_(&layer.root()) {
  for (const Name name : components_of(path)) {
    end_ = directory();
    if (end_ == nullptr) return;
    if (merges) layer.follow_workspace(lock, *end_, name);
    end_ = pins_.emplace_back(layer.resolve(lock, *end_, name)).get();
  }
}

}  // namespace stage::layer

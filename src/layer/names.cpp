// Making, linking, removing and renaming. Each first does whatever drops the lock, and then holds the lock until its
// commit.

#include <algorithm>
#include <climits>

#include "layer/acl.h"
#include "layer/layer_internals.h"

namespace stage::layer {
namespace {

constexpr uint32_t kMostLinks = 65000;  // as on ext4

void remember(Record& record, std::span<const std::string> paths) {
  for (const auto& path : paths) {
    auto& former = record.former_paths;
    const bool is_origin = record.origin && record.origin->path == path;
    if (!is_origin && std::find(former.begin(), former.end(), path) == former.end()) former.push_back(path);
  }
}

// True for a file or a symlink. Both have bytes whose digest can be compared with a base's.
bool has_bytes(const Node& node) {
  return node.is_file() || S_ISLNK(node.attributes().mode);
}

// Only a directory that is still at its place in the workspace can be a mount point in the view.
bool may_be_mount_point(const Node& parent, const Node& node) {
  return parent.borrows() && !has_paths_of_its_own(node);
}

Record new_record(const NewNode& request, const Attributes& parent, const Xattrs& parent_xattrs, Time now) {
  Record record{.target = std::string(request.target)};
  Attributes& attributes = record.attributes;
  attributes = {request.target.size(), 0, now, now, now, request.mode, request.uid, request.gid, 1, request.rdev};
  if (record.is_directory()) {
    attributes.size = kBlockSize;
    attributes.blocks = blocks_for(kBlockSize);
  }
  if ((parent.mode & S_ISGID) != 0) {
    attributes.gid = parent.gid;
    if (record.is_directory()) attributes.mode |= S_ISGID;
  }
  inherit_permissions(record, parent_xattrs, request.umask);
  return record;
}

}  // namespace

Found Layer::make(Node& directory, Name name, const NewNode& request) {
  LayerLock lock(mutex_);
  if (!request.nameless) tell_companion_of_change(lock, ComingChange::Kind::make, directory, name);
  if (S_ISREG(request.mode)) take_database(lock, directory, name, NameUse::written);
  const Xattrs inherited = freshness_.xattrs(lock, directory);
  if (!request.nameless) require_free(lock, directory, name);
  space_.require();
  const Time now = Time::now();
  Record record = new_record(request, directory.attributes(), inherited, now);

  Transaction steps;
  steps.reserve(3);
  if (!request.nameless) staging_.touch_directory(lock, directory, now, steps);
  const NodeId id = record.id = state_.next_id();
  if (request.nameless) {
    steps.emplace_back(Advance{0, id + 1});
    tree_.commit(lock, steps);
    const Pin node(nodes_, &nodes_.add(id, {.attributes = record.attributes}));
    node->parent = &directory;
    node->name = name;
    ++directory.references;
    tree_.orphan(lock, *node, std::move(record));
    return found(lock, *node);
  }
  steps.emplace_back(Put{std::move(record)});
  steps.emplace_back(Link{directory.id, std::string(name), id});
  tree_.commit(lock, steps);
  const Pin node(nodes_, &node_for(lock, *state_.record(id)));
  OpenFiles::set_cached(lock, *node, true);
  note_name_added(lock, directory, name, *node);
  if (has_bytes(*node)) complete_replaced_base(lock, directory, name);
  return found(lock, *node);
}

Found Layer::link(Node& node, Node& directory, Name name, std::span<const std::string> former_paths) {
  LayerLock lock(mutex_);
  tell_companion_of_change(lock, ComingChange::Kind::make, directory, name);
  freshness_.refresh(lock, node);
  require_free(lock, directory, name);
  if (node.directory) throw Errno(EPERM);
  if (node.attributes().links >= kMostLinks) throw Errno(EMLINK);
  // Only an O_TMPFILE file may be given a name when it has none.
  if (node.is_removed() ? node.borrows() : node.attributes().links == 0) throw Errno(ENOENT);
  space_.require();
  const Time now = Time::now();
  Transaction steps;
  staging_.touch_directory(lock, directory, now, steps);
  Record record = staging_.draft(lock, node);
  ++record.attributes.links;
  record.attributes.ctime = now;
  remember(record, former_paths);
  if (node.is_orphan()) {
    if (state_.record(record.id) != nullptr) record.id = state_.next_id();
    const NodeId id = record.id;
    steps.emplace_back(Put{std::move(record)});
    steps.emplace_back(Link{directory.id, std::string(name), id});
    tree_.commit(lock, steps);
    tree_.adopt_orphan(lock, node, id);
  } else {
    steps.emplace_back(Link{directory.id, std::string(name), node.id});
    staging_.save(lock, node, std::move(record), std::move(steps));
    if (node.is_removed()) throw Errno(ENOENT);
  }
  note_name_added(lock, directory, name, node);
  const Pin pin(nodes_, &node);
  if (has_bytes(node)) complete_replaced_base(lock, directory, name);
  return found(lock, node);
}

void Layer::unlink(Node& directory, Name name) {
  remove(directory, name, false);
}

void Layer::remove_directory(Node& directory, Name name) {
  remove(directory, name, true);
}

void Layer::remove(Node& directory, Name name, bool is_directory) {
  LayerLock lock(mutex_);
  tell_companion_of_change(lock, ComingChange::Kind::remove, directory, name);
  if (!is_directory) take_database(lock, directory, name, NameUse::removed);
  for (;;) {
    const Pin node = resolve(lock, directory, name);
    if (!node) throw Errno(ENOENT);
    if (is_directory != (node->directory != nullptr)) throw Errno(is_directory ? ENOTDIR : EISDIR);
    prepare_removal(lock, directory, *node);
    if (NodeTable::child(directory, name) != node.get()) continue;

    const Time now = Time::now();
    Transaction steps;
    steps.reserve(4);
    staging_.touch_directory(lock, directory, now, steps);
    auto abandoned = drop_link(lock, directory, name, *node, now, steps);
    tree_.commit(lock, steps);
    note_name_removed(lock, directory, name, *node);
    if (node->record() == nullptr) StagedTree::mark_removed(lock, *node);
    if (abandoned) bases_.complete_soon(lock, std::move(*abandoned));
    return;
  }
}

void Layer::rename(const RenameEnd& from, const RenameEnd& to, RenameMode mode) {
  if (to.name.size() > NAME_MAX) throw Errno(ENAMETOOLONG);
  LayerLock lock(mutex_);
  tell_companion_of_rename(lock, from, to);
  take_database(lock, from.directory, from.name, NameUse::moved);
  take_database(lock, to.directory, to.name, mode == RenameMode::replace ? NameUse::removed : NameUse::moved);
  for (;;) {
    const Pin mover = resolve(lock, from.directory, from.name);
    const Pin other = resolve(lock, to.directory, to.name);
    if (!mover || (!other && mode == RenameMode::exchange)) throw Errno(ENOENT);
    if (other && mode == RenameMode::no_replace) throw Errno(EEXIST);
    if (other.get() == mover.get()) return;
    require_movable(lock, from.directory, *mover);
    if (!other) {
      require_visible(lock, to.directory, to.name);
    } else if (mode == RenameMode::exchange) {
      require_movable(lock, to.directory, *other);
    } else {
      if (!mover->directory != !other->directory) throw Errno(mover->directory ? ENOTDIR : EISDIR);
      prepare_removal(lock, to.directory, *other);
    }
    if (NodeTable::child(from.directory, from.name) != mover.get()) continue;
    if (NodeTable::child(to.directory, to.name) != other.get()) continue;

    commit_rename(lock, from, to, *mover, other.get(), mode == RenameMode::exchange);
    if (has_bytes(*mover)) complete_replaced_base(lock, to.directory, to.name);
    if (mode == RenameMode::exchange && has_bytes(*other)) complete_replaced_base(lock, from.directory, from.name);
    return;
  }
}

void Layer::commit_rename(const LayerLock& lock, const RenameEnd& from, const RenameEnd& to, Node& mover, Node* other,
                          bool exchange) {
  const Time now = Time::now();
  Transaction steps;
  steps.reserve(8);
  staging_.stage_directory(lock, to.directory);
  staging_.touch_directory(lock, from.directory, now, steps);
  if (&to.directory != &from.directory) staging_.touch_directory(lock, to.directory, now, steps);
  drop_name(lock, from.directory, from.name, mover, steps);
  if (exchange) {
    drop_name(lock, to.directory, to.name, *other, steps);
  } else if (other != nullptr) {
    drop_link(lock, to.directory, to.name, *other, now, steps);
  }
  const auto move = [&](Node& node, const RenameEnd& source, const RenameEnd& target) {
    Record record = staging_.draft(lock, node);
    record.attributes.ctime = now;
    remember(record, source.former_paths);
    steps.emplace_back(Put{std::move(record)});
    steps.emplace_back(Link{target.directory.id, std::string(target.name), node.id});
  };
  move(mover, from, to);
  if (exchange) move(*other, to, from);
  tree_.commit(lock, steps);

  if (mover.directory || (exchange && other->directory)) tree_.set_may_need_expansion(lock, true);
  note_name_removed(lock, from.directory, from.name, mover);
  if (other != nullptr) note_name_removed(lock, to.directory, to.name, *other);
  if (other != nullptr && other->record() == nullptr) StagedTree::mark_removed(lock, *other);
  note_name_added(lock, to.directory, to.name, mover);
  if (exchange) note_name_added(lock, from.directory, from.name, *other);
}

void Layer::require_free(LayerLock& lock, Node& directory, Name name) {
  if (name.size() > NAME_MAX) throw Errno(ENAMETOOLONG);
  if (resolve(lock, directory, name)) throw Errno(EEXIST);
  require_visible(lock, directory, name);
}

void Layer::require_visible(const LayerLock& /*lock*/, const Node& directory, Name name) const {
  if (workspace_.is_hidden(directory.directory->source().value_or("/"), name)) throw Errno(EACCES);
}

// A mount point cannot move, and an apply could not move the state directory.
void Layer::require_movable(const LayerLock& /*lock*/, const Node& directory, const Node& node) const {
  if (!node.directory || !node.directory->source()) return;
  if (workspace_.holds_state(*node.directory->source())) throw Errno(EBUSY);
  if (may_be_mount_point(directory, node) && workspace_.is_mount_point(*node.directory->source())) throw Errno(EBUSY);
}

void Layer::prepare_removal(LayerLock& lock, const Node& directory, Node& node) {
  if (!node.directory) {
    // An apply may delete the workspace's file while this one is still open.
    if (node.is_open() && node.is_file() && node.borrows() && !node.descriptor()) contents_.open(lock, node, false);
    return;
  }
  if (const auto source = node.directory->source()) {
    if (workspace_.holds_state(*source)) throw Errno(ENOTEMPTY);
    const auto list_source = [&, may_be_mounted = may_be_mount_point(directory, node)] {
      if (may_be_mounted && workspace_.is_mount_point(*source)) throw Errno(EBUSY);
      return workspace_.list(*source);
    };
    for (const auto& entry : freshness_.read_workspace(lock, list_source)) {
      const Name name(entry.name);
      if (state_.claim(*source, name) == nullptr && !is_masked(*source, name)) throw Errno(ENOTEMPTY);
    }
  }
  if (node.record() != nullptr && state_.entries(node.id) != nullptr) throw Errno(ENOTEMPTY);
}

// Adds the steps that take a name away from a node: an Unlink if the name is staged, and a Claim if the workspace has
// it.
void Layer::drop_name(const LayerLock& /*lock*/, Node& directory, Name name, const Node& node, Transaction& steps) {
  const bool is_staged = state_.child(directory.id, name) != nullptr;
  if (is_staged) steps.emplace_back(Unlink{directory.id, std::string(name)});
  const auto& source = directory.directory->source();
  if (!source || state_.claim(*source, name) != nullptr) return;
  std::string path = join(*source, name);
  const Origin* origin = node.record() != nullptr && node.record()->origin ? &*node.record()->origin : nullptr;
  // A staged entry without a claim hides nothing of the workspace's, unless it is a directory that borrows in place. A
  // file's origin, for one, may have been taken away by an undo.
  if (is_staged && (!node.directory || origin == nullptr || origin->path != path)) return;
  // A borrowing directory has followed the workspace until now, so its base is its present version and not its
  // origin's.
  const bool is_live = origin == nullptr || (node.directory && node.borrows());
  steps.emplace_back(Claim{std::move(path), {is_live ? node.version : origin->version}});
}

// Adds the steps for a name that is removed rather than moved, which also lower the link count or drop the record.
// Returns the workspace path whose bytes the stage has thereby given up, if there is one.
std::optional<std::string> Layer::drop_link(const LayerLock& lock, Node& directory, Name name, Node& node, Time now,
                                            Transaction& steps) {
  const size_t before = steps.size();
  drop_name(lock, directory, name, node, steps);
  std::optional<std::string> abandoned;
  if (auto* claim = steps.size() > before ? std::get_if<Claim>(&steps.back()) : nullptr) {
    if (node.is_file()) bases_.compare_with_opened(lock, claim->path, claim->base);
    abandoned = claim->path;
  } else if (node.borrows()) {
    abandoned = node.record()->origin->path;
  }
  if (!node.directory && node.attributes().links > 1) {
    Record record = staging_.draft(lock, node);
    --record.attributes.links;
    record.attributes.ctime = now;
    steps.emplace_back(Put{std::move(record)});
  } else if (node.record() != nullptr) {
    steps.emplace_back(Drop{node.id});
  }
  return node.directory ? std::nullopt : abandoned;
}

void Layer::note_name_added(const LayerLock& lock, Node& directory, Name name, Node& node) {
  Directory& inside = *directory.directory;
  place(lock, directory, name, node);
  if (inside.listing) inside.listing->emplace(cookie_of(name), name);
  if (inside.extra_subdirectories && node.directory) ++*inside.extra_subdirectories;
  OpenFiles::set_cached(lock, directory, false);
  // Without a claim, the workspace has nothing at this name that the node could follow.
  if (inside.source() && state_.claim(*inside.source(), name) != nullptr) rechecks_.add(lock, node);
}

void Layer::note_name_removed(const LayerLock& lock, Node& directory, Name name, Node& node) {
  Directory& inside = *directory.directory;
  nodes_.detach(directory, name);
  if (inside.extra_subdirectories && node.directory) --*inside.extra_subdirectories;
  OpenFiles::set_cached(lock, directory, false);
  // The node may be down to one name, and so be able to follow the workspace. Or it may have been all that kept a
  // directory which the user has deleted.
  rechecks_.add(lock, node);
  if (!inside.is_tracked()) rechecks_.add(lock, directory);
  if (node.is_removed() && node.directory && node.directory->source())
    rechecks_.add_path(lock, *node.directory->source());
}

// Call this when a file has just taken a name. If the workspace has a file there, that has been replaced, and a merge
// will need its text.
void Layer::complete_replaced_base(LayerLock& lock, const Node& directory, Name name) {
  if (state_.all_claims().empty()) return;
  const auto& source = directory.directory->source();
  if (source && state_.claim(*source, name) == nullptr) return;
  const std::string path = join(source ? *source : view_path(directory), name);
  if (!source) claim_moved_file(lock, path);
  // Nothing was replaced if this is the workspace's own file, moved back.
  const Record* record = state_.child(directory.id, name);
  if (record == nullptr || (record->borrows() && record->origin->path == path)) return;
  bases_.complete(lock, path, true);
  if (!is_followed(lock, directory)) bases_.forget_bytes_if_gone(lock, path);
}

}  // namespace stage::layer

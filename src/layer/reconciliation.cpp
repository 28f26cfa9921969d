#include "layer/reconciliation.h"

namespace stage::layer {

void Layer::Reconciliation::commit(Transaction& steps, const std::shared_ptr<const PinnedBase>& base) {
  for (const Step& step : steps) note(step);
  if (!steps.empty()) layer_.tree_.commit(lock_, steps);
  if (base) layer_.workspace_.use_base(base);
  layer_.freshness_.note_outside_edit(lock_);

  Node& root = layer_.root();
  if (root.is_orphan()) become_untouched(root, kRootId, root.version);
  if (const Record* record = layer_.state_.record(kRootId)) become_staged(root, *record);
  for (const Pin& node : changed_) {
    if (node->is_orphan()) StagedTree::freeze_orphan(lock_, *node);
  }
  visit_from(root);
  for (const auto& [node, id] : set_aside_) follow_identity(*node, id);
  for (size_t index = 0; index < changed_.size(); ++index) {
    Node& node = *changed_[index];
    // A directory that has moved is not reached by its old name, but keeps what it knew of its children.
    if (node.directory && !node.is_orphan()) visit_from(node);
    // A hard link may also have names in directories that the stage has not touched, which no staged name leads to.
    if (!node.is_named() || !was_linked_.contains(&node)) continue;
    std::vector<Node*> directories{node.parent};
    for (const auto& [directory, name] : node.make_extras().other_names) directories.push_back(directory);
    for (Node* directory : directories) changed_.emplace_back(layer_.nodes_, directory);
    for (Node* directory : directories) visit_from(*directory);
  }
  for (const Pin& node : changed_) invalidate_changed(*node);
  // Take back borrowed inode numbers now, and not only when their owners are looked up. Otherwise `find` could meet one
  // number on two files.
  for (const auto& [number, path] : released_) {
    if (layer_.nodes_.borrower_of(number) != nullptr && is_back(number))
      layer_.freshness_.take_back_number(lock_, number);
  }
  for (const NodeId id : put_) layer_.freshness_.take_back_number(lock_, id);
}

void Layer::Reconciliation::note(const Step& step) {
  if (const auto* release = std::get_if<Release>(&step)) {
    if (const Base* base = layer_.state_.claim(release->path)) released_[base->version.identity.inode] = release->path;
  }
  const auto* put = std::get_if<Put>(&step);
  const auto* drop = std::get_if<Drop>(&step);
  if (put == nullptr && drop == nullptr) return;
  if (put != nullptr) put_.push_back(put->record.id);
  Node* node = layer_.nodes_.find(put != nullptr ? put->record.id : drop->id);
  if (node == nullptr) return;
  changed_.emplace_back(layer_.nodes_, node);
  was_staged_.insert(node);
  // The steps give this directory's id to a record, which may be at another path. The node should stay with its name if
  // it can, for the sake of open files under it, so it is kept from being bound by its id.
  if (put != nullptr && node->directory && node->record() == nullptr && node->parent != nullptr) {
    layer_.nodes_.unindex(*node);
    set_aside_.emplace_back(node, put->record.id);
  }
  if (node->record() != nullptr && node->record()->is_workspace_link()) was_linked_.insert(node);
}

// A directory node that was set aside, and that no name has led to, moves to where its record is.
void Layer::Reconciliation::follow_identity(Node& directory, NodeId id) {
  const Record* record = layer_.state_.record(id);
  if (followed_.contains(&directory) || record == nullptr || layer_.nodes_.find(id) != nullptr) return;
  if (record->is_directory() && comes_from(*record, directory.version)) {
    become_staged(directory, *record);
  }
}

void Layer::Reconciliation::visit_from(Node& top) {
  for (pending_.emplace_back(&top, false); !pending_.empty();) {
    const auto [directory, all] = pending_.back();
    pending_.pop_back();
    if (visited_.insert(directory).second) visit(*directory, all);
  }
}

void Layer::Reconciliation::visit(Node& directory, bool all) {
  all = layer_.freshness_.update_source(lock_, directory) || all;
  directory.directory->extra_subdirectories.reset();
  layer_.freshness_.invalidate(lock_, directory, true);
  std::vector<std::pair<std::string, Node*>> children;
  directory.directory->children.for_each(
      [&](const std::string& name, Node* node) { children.emplace_back(name, node); });
  for (const auto& [name, node] : children) {
    if (node != nullptr && follow(directory, Name(name), *node, all)) {
      if (!node->borrows() || node->directory) layer_.rechecks_.add(lock_, directory, Name(name));
      if (directory.directory->is_tracked()) continue;
      // The kernel may have cached this name without a time limit, and no watch covers it any more.
      layer_.listener_.name_changed(directory, Name(name));
      layer_.freshness_.invalidate(lock_, *node, false);
      continue;
    }
    if (node != nullptr) changed_.emplace_back(layer_.nodes_, node);
    layer_.listener_.name_changed(directory, Name(name));
    layer_.nodes_.detach(directory, Name(name));
  }
}

// Makes a node take on what its name means now. False if it cannot, and the name must be taken from it.
bool Layer::Reconciliation::follow(Node& directory, Name name, Node& node, bool all) {
  const State& state = layer_.state_;
  const auto& source = directory.directory->source();
  const Record* record = state.child(directory.id, name);
  const bool shows_workspace = record == nullptr && source && state.claim(*source, name) == nullptr;
  if (record == nullptr && !shows_workspace) return false;
  if (shows_workspace && node.record() == nullptr && !all && !was_staged_.contains(&node)) return true;

  std::optional<Version> version;
  NodeId id = record != nullptr ? record->id : 0;
  if (shows_workspace) {
    version = layer_.workspace_.stat(join(*source, name));
    if (!version) return false;
    const State::Match match = state.match(*version);
    id = match.id;
    record = match.record;
  }
  if (record == nullptr || node.record() != record) {
    const Version next = record != nullptr ? version_of(*record) : *version;
    if (!can_become(node, id, next)) return false;
    // To whoever has it open, an applied file is still the same file, and keeps its inode number. The workspace's file
    // that shows again after a discard is another.
    const bool is_same = node.directory ? !is_another(node, next) : is_copy(node, next);
    layer_.nodes_.show_as(node, is_same && can_keep_number(node) ? node.inode : id, id);
    if (record != nullptr) {
      become_staged(node, *record);
    } else {
      become_untouched(node, id, next);
    }
    changed_.emplace_back(layer_.nodes_, &node);
  }
  if (node.directory) pending_.emplace_back(&node, all);
  return true;
}

// True if the workspace inode with this number shows in the view again.
bool Layer::Reconciliation::is_back(uint64_t number) const {
  const auto released = released_.find(number);
  const auto live = released != released_.end() ? layer_.workspace_.stat(released->second) : std::nullopt;
  return live && live->identity.inode == number;
}

bool Layer::Reconciliation::can_keep_number(const Node& node) const {
  if (is_back(node.inode)) return false;
  const Node* owner = layer_.nodes_.find(node.inode);
  return layer_.state_.record(node.inode) == nullptr && (owner == nullptr || owner == &node || !owner->is_named());
}

// True if `next` looks like the copy that an apply has made of the node. Such a copy has the staged mtime or a new one.
bool Layer::Reconciliation::is_copy(const Node& node, const Version& next) const {
  const Time mtime = next.attributes.mtime;
  return next.attributes.size == node.attributes().size && (mtime == node.attributes().mtime || mtime >= paused_at_);
}

// True if the workspace still has the file that the node came from, and `next` is not that one.
bool Layer::Reconciliation::is_another(const Node& node, const Version& next) const {
  if (node.record() == nullptr || !node.record()->origin) return false;
  const Origin& origin = *node.record()->origin;
  const auto live = origin.version.identity == next.identity ? std::nullopt : layer_.workspace_.stat(origin.path);
  return live && live->identity == origin.version.identity;
}

// True if some entry leads to this record. A hard link's record may have none: after an apply of its names, it stays
// for as long as the deletion of another name is staged.
bool Layer::Reconciliation::has_entry(NodeId id) {
  if (named_.empty()) {
    named_.insert(kRootId);
    for (const auto& [directory, entries] : layer_.state_.entries_read()) {
      for (const auto& [name, node] : entries) named_.insert(node);
    }
  }
  return named_.contains(id);
}

bool Layer::Reconciliation::can_become(const Node& node, NodeId id, const Version& next) {
  const bool is_free =
      node.record() == nullptr || node.is_orphan() || (layer_.files_.may_be_open(node) && !has_entry(node.id));
  if (!is_free || !same_type(node.attributes(), next.attributes)) return false;
  const Node* rival = layer_.nodes_.find(id);
  if (rival != nullptr && rival != &node) {
    const bool is_that_file =
        rival->version.identity == next.identity && (rival->is_named() || layer_.files_.may_be_open(*rival));
    if (rival->record() != nullptr || is_that_file) return false;
  }
  // A directory always stays with its name, for the sake of the open files under it. A borrowing file has the same size
  // and mtime as any other copy of its origin, so it counts as applied only if the ctime shows that the verb has just
  // put it there.
  const bool is_applied = is_copy(node, next) && (!node.borrows() || next.attributes.ctime >= paused_at_);
  if (!node.directory && !is_applied && is_another(node, next)) return false;
  // A hard link that has taken on what one of its names means cannot also take on something else.
  return followed_.insert(&node).second || node.id == id;
}

void Layer::Reconciliation::become_staged(Node& node, const Record& record) {
  if (node.record() == &record) return;
  adopt(node, record.id);
  node.version = version_of(record);
  layer_.tree_.bind(lock_, node, record);
}

void Layer::Reconciliation::become_untouched(Node& node, NodeId id, const Version& version) {
  adopt(node, id);
  node.version = version;
  node.mark_stale();
}

void Layer::Reconciliation::adopt(Node& node, NodeId id) {
  StagedTree::unbind(lock_, node);
  layer_.files_.drop_anchor(lock_, node);
  layer_.nodes_.index(node, id);
  layer_.freshness_.take_back_number(lock_, id);
}

void Layer::Reconciliation::invalidate_changed(Node& node) {
  layer_.files_.note_outside_edit(lock_, node);
  if (node.directory && node.record() != nullptr && layer_.freshness_.update_source(lock_, node))
    layer_.freshness_.invalidate_tree(lock_, node);
  layer_.freshness_.invalidate(lock_, node, true);
}

}  // namespace stage::layer

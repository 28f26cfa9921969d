// How a node gets a record, and how steps reach the journal and the nodes.

#include "layer/acl.h"
#include "layer/layer_internals.h"
#include "state/expansion.h"

namespace stage::layer {

// The node's record as it stands, to be changed and saved.
Record Layer::draft(const Lock& /*lock*/, Node& node) {
  if (node.record != nullptr) {
    Record record = *node.record;
    if (record.borrows()) {
      // Which of the origin's attributes count is for merge_attributes to say, each time.
      record.attributes.mode = node.attributes().mode;
      std::tie(record.attributes.uid, record.attributes.gid) = std::tie(node.attributes().uid, node.attributes().gid);
      return record;
    }
    record.attributes = node.attributes();
    if (record.is_file()) record.blob.size = record.attributes.size;
    record.growing = node.writing;
    return record;
  }
  auto path = workspace_path(node);
  if (!path) throw Errno(ESTALE);
  // The workspace has given its number to another file.
  if (nodes_.find(node.id) != &node) {
    nodes_.index(node, state_.next_id() + unsaved_ids_++);
    nodes_.show_as(node, node.id, node.id);
  }
  Record record = borrowing_record(node.id, std::move(*path), node.version);
  record.attributes.links = std::max(record.attributes.links, 1U);
  if (S_ISLNK(record.attributes.mode)) record.target = workspace_.read_link(record.origin->path);
  return record;
}

Record Layer::draft_with_xattrs(Lock& lock, Node& node) {
  Xattrs present = xattrs(lock, node);
  Record record = draft(lock, node);
  if (!record.owns(kOwnXattrs)) record.xattrs = std::move(present);
  return record;
}

// Gives a directory, and each above it, a record that changes nothing.
void Layer::stage_directory(const Lock& lock, Node& directory) {
  if (directory.removed) throw Errno(ENOENT);
  if (directory.record != nullptr) return;
  Transaction steps;
  for (Node* next = &directory; next != nullptr && next->record == nullptr; next = next->parent) {
    Node* parent = next->parent;
    if (parent != nullptr && (!next->named || parent->removed || next->attributes().links == 0)) throw Errno(ENOENT);
    steps.emplace_back(Put{draft(lock, *next)});
    if (parent != nullptr) steps.emplace_back(Link{parent->id, next->name, next->id});
  }
  commit(lock, steps);
}

void Layer::touch_directory(const Lock& lock, Node& directory, Time now, Transaction& steps) {
  stage_directory(lock, directory);
  Record record = *directory.record;
  record.attributes.mtime = record.attributes.ctime = now;
  steps.emplace_back(Put{std::move(record)});
}

// Stores a changed draft. A workspace entry is staged where it is, unless the stage has since put its name to other
// use.
void Layer::save(const Lock& lock, Node& node, Record record, Transaction steps) {
  if (record.borrows() && !record.owns(kOwnXattrs)) record.xattrs.clear();
  if (node.record == nullptr && !node.removed && node.parent != nullptr) {
    Node& parent = *node.parent;
    const Name name(node.name);
    const bool has_no_bytes = record.borrows() && node.attributes().links == 0;
    node.removed = has_no_bytes || parent.removed || state_.child(parent.id, name) != nullptr ||
                   state_.claim(record.origin->path) != nullptr;
    if (!node.removed) {
      stage_directory(lock, parent);
      if (!node.directory) steps.emplace(steps.begin(), Claim{record.origin->path, {record.origin->version}});
      steps.emplace_back(Link{parent.id, node.name, node.id});
      if (!node.named) {
        listener_.name_changed(parent, name);
        nodes_.detach(parent, name);
        invalidate(lock, parent, true);
      }
    }
  }
  if (node.removed || node.is_orphan()) return orphan(lock, node, std::move(record));

  const bool is_changed_directory = node.directory && node.parent != nullptr && record.borrows() &&
                                    (record.own & (kOwnMode | kOwnOwner | kOwnXattrs)) != 0;
  if (is_changed_directory && state_.claim(record.origin->path) == nullptr) {
    steps.emplace_back(Claim{record.origin->path, {record.origin->version}});
  }
  steps.emplace_back(Put{std::move(record)});
  commit(lock, steps);
  recheck_soon(lock, node);
}

void Layer::commit(const Lock& lock, Transaction& steps) {
  journal_.append(steps);
  modified_ = true;
  unsaved_ids_ = 0;
  housekeeper_.poke();
  for (Step& step : steps) {
    if (const auto* drop = std::get_if<Drop>(&step)) {
      Node* node = nodes_.find(drop->id);
      if (node != nullptr && node->record != nullptr) orphan(lock, *node, *node->record);
    }
    const auto* put = std::get_if<Put>(&step);
    const NodeId id = put != nullptr ? put->record.id : 0;
    if (put != nullptr && is_changed_link(put->record)) may_need_expansion_ = true;
    if (put != nullptr && volume_ == store::Volume::workspace) standbys_.note(put->record);
    state_.apply(std::move(step));
    Node* node = put != nullptr ? nodes_.find(id) : nullptr;
    if (node == nullptr) continue;
    const Record& record = *state_.record(id);
    if (node->record == &record || (record.origin && record.origin->version.identity == node->version.identity &&
                                    same_type(record.attributes, node->attributes()))) {
      bind(lock, *node, record);
    } else {
      nodes_.unindex(*node);  // The number is another file's now.
    }
  }
  invariants_.after_transaction(state_);
}

void Layer::bind(const Lock& /*lock*/, Node& node, const Record& record) {
  const bool was_live = node.borrows();
  node.record = &record;
  if (!record.borrows()) {
    node.attributes() = record.attributes;
    node.fresh = true;
    return;
  }
  // What was shown stands in for the origin until the next look.
  node.attributes() = merge_attributes(record, was_live ? node.attributes() : record.attributes);
  // A file's origin may be in any directory, watched or not.
  node.fresh = node.fresh && was_live && node.directory;
  if (!node.directory && node.file) poller_.poke();
}

void Layer::orphan(const Lock& lock, Node& node, Record record) {
  record.attributes.links = 0;
  nodes_.unindex(node);
  node.removed = true;
  bind(lock, node, node.make_extras().orphan.emplace(std::move(record)));
}

void Layer::discard_blob(const Lock& /*lock*/, const Record& record) {
  const Blob& blob = record.blob;
  if (blob.area == 0 || state_.is_frozen(blob)) return;
  space_.discard(blob);
  housekeeper_.poke();
}

}  // namespace stage::layer

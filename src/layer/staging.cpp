#include "layer/staging.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/log.h"

namespace stage::layer {

Record Staging::draft(const LayerLock& lock, Node& node) {
  if (node.record() != nullptr) {
    Record record = *node.record();
    if (record.borrows()) {
      // The other attributes stay as they were stored. merge_attributes() decides each time whether they or the
      // origin's show.
      record.attributes.mode = node.attributes().mode;
      std::tie(record.attributes.uid, record.attributes.gid) = std::tie(node.attributes().uid, node.attributes().gid);
      return record;
    }
    record.attributes = node.attributes();
    if (record.is_file()) record.blob.size = record.attributes.size;
    record.growing = node.is_writing();
    return record;
  }
  auto path = workspace_path(node);
  if (!path) throw Errno(ESTALE);
  // The workspace has reused this node's inode number for another file, so the record needs a new id.
  if (nodes_.find(node.id) != &node) {
    nodes_.index(node, tree_.new_id(lock));
    nodes_.show_as(node, node.id, node.id);
  }
  Record record = borrowing_record(node.id, std::move(*path), node.version);
  record.attributes.links = std::max(record.attributes.links, 1U);
  if (S_ISLNK(record.attributes.mode)) record.target = workspace_.read_link(record.origin->path);
  return record;
}

Record Staging::draft_with_xattrs(LayerLock& lock, Node& node) {
  Xattrs present = freshness_.xattrs(lock, node);
  Record record = draft(lock, node);
  if (!record.owns(kOwnXattrs)) record.xattrs = std::move(present);
  return record;
}

void Staging::stage_directory(const LayerLock& lock, Node& directory) {
  if (directory.is_removed()) throw Errno(ENOENT);
  if (directory.record() != nullptr) return;
  Transaction steps;
  for (Node* next = &directory; next != nullptr && next->record() == nullptr; next = next->parent) {
    Node* parent = next->parent;
    if (parent != nullptr && (!next->is_named() || parent->is_removed() || next->attributes().links == 0))
      throw Errno(ENOENT);
    steps.emplace_back(Put{draft(lock, *next)});
    if (parent != nullptr) steps.emplace_back(Link{parent->id, next->name, next->id});
  }
  tree_.commit(lock, steps);
}

void Staging::touch_directory(const LayerLock& lock, Node& directory, Time now, Transaction& steps) {
  stage_directory(lock, directory);
  Record record = *directory.record();
  record.attributes.mtime = record.attributes.ctime = now;
  steps.emplace_back(Put{std::move(record)});
}

// An untouched node is staged under its present name. If the stage has since given that name to another file, or
// deleted it, the node becomes an orphan instead.
void Staging::save(const LayerLock& lock, Node& node, Record record, Transaction steps) {
  if (record.borrows() && !record.owns(kOwnXattrs)) record.xattrs.clear();
  if (node.record() == nullptr && !node.is_removed() && node.parent != nullptr) {
    Node& parent = *node.parent;
    const Name name(node.name);
    const bool has_no_bytes = record.borrows() && node.attributes().links == 0;
    if (has_no_bytes || parent.is_removed() || state_.child(parent.id, name) != nullptr ||
        state_.claim(record.origin->path) != nullptr) {
      StagedTree::mark_removed(lock, node);
    } else {
      stage_directory(lock, parent);
      if (!node.directory) steps.emplace(steps.begin(), Claim{record.origin->path, {record.origin->version}});
      steps.emplace_back(Link{parent.id, node.name, node.id});
      if (!node.is_named()) freshness_.withdraw_name(lock, parent, name);
    }
  }
  if (node.is_removed() || node.is_orphan()) return tree_.orphan(lock, node, std::move(record));

  const bool is_changed_directory = node.directory && node.parent != nullptr && record.borrows() &&
                                    (record.own & (kOwnMode | kOwnOwner | kOwnXattrs)) != 0;
  if (is_changed_directory && state_.claim(record.origin->path) == nullptr) {
    steps.emplace_back(Claim{record.origin->path, {record.origin->version}});
  }
  steps.emplace_back(Put{std::move(record)});
  tree_.commit(lock, steps);
  rechecks_.add(lock, node);
}

void Staging::end_growing(const LayerLock& lock, Node& node) {
  if (node.record() == nullptr || !node.record()->growing || node.is_changing()) return;
  try {
    save(lock, node, draft(lock, node));
  } catch (const Error& error) {
    log::warn(error.what());  // The disk may be full. The version can still be read from the file's map.
  }
}

}  // namespace stage::layer

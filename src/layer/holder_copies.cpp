// Holder::hold(): staging copies of workspace files for a companion.

#include <list>

#include "layer/holder.h"
#include "layer/layer_internals.h"

namespace stage::layer {

// The work of one call of hold(). prepare() does all that drops the lock, and commit() then keeps the lock throughout.
class Holder::Holding {
 public:
  Holding(Holder& holder, LayerLock& lock) : holder_(holder), layer_(holder.layer_), lock_(lock) {}

  // Looks up a path. The node lives as long as this object does. Null if nothing is there.
  Node* find(std::string_view path) { return paths_.emplace_back(layer_, lock_, path).end(); }

  void prepare(const Copy& copy) {
    std::string_view above = parent_of(copy.path);
    Node* directory = find(above);
    while (directory == nullptr) directory = find(above = parent_of(above));
    if (!directory->directory) return;
    const Node* present = find(copy.path);
    if (present != nullptr && present->directory) return;
    Prepared& prepared = prepared_.emplace_back(Prepared{&copy, directory, above});
    lock_.unlocked([&] {
      prepared.blob = store(copy.bytes);
      prepared.base = {copy.version, digest_of(copy.base_bytes ? *copy.base_bytes : copy.bytes),
                       copy.base_bytes ? store(*copy.base_bytes) : prepared.blob};
    });
  }

  void commit(const std::vector<Node*>& staged) {
    for (const Prepared& prepared : prepared_) layer_.staging_.stage_directory(lock_, *prepared.directory);
    Transaction steps;
    for (Node* node : staged) {
      if (node->record() == nullptr || node->is_orphan() || node->record()->owns(kHeld)) continue;
      Record record = layer_.staging_.draft(lock_, *node);
      record.own |= kHeld;
      steps.emplace_back(Put{std::move(record)});
    }
    for (Prepared& prepared : prepared_) add_steps(prepared, steps);
    if (steps.empty()) return;
    layer_.tree_.commit(lock_, steps);
    for (const auto& [path, id] : made_) holder_.withdraw(lock_, path);
    for (const Prepared& prepared : prepared_) {
      if (prepared.kept_node == nullptr) {
        holder_.withdraw(lock_, prepared.copy->path);
        continue;
      }
      layer_.files_.keep_descriptor(lock_, *prepared.kept_node, nullptr);
      layer_.freshness_.invalidate(lock_, *prepared.kept_node, true);
    }
  }

 private:
  struct Prepared {
    const Copy* copy;
    Node* directory;  // the nearest directory above the copy that exists
    std::string_view directory_path;
    Blob blob;
    Base base;
    Node* kept_node = nullptr;
  };

  // The blob is frozen from the start, so a record and its base can share it.
  Blob store(std::string_view bytes) { return bytes.empty() ? Blob() : layer_.space_.pack(bytes); }

  // The id of the directory for a copy. If it is missing, it gets a borrowing record, as if the user had removed it
  // after it was staged. It then disappears again with the copies in it.
  NodeId provide_directory(const Prepared& prepared, std::string_view path, Transaction& steps) {
    if (path == prepared.directory_path) return prepared.directory->id;
    if (const auto known = made_.find(path); known != made_.end()) return known->second;
    const NodeId parent = provide_directory(prepared, parent_of(path), steps);
    const NodeId id = made_[std::string(path)] = layer_.tree_.new_id(lock_);
    steps.emplace_back(Put{borrowing_record(id, std::string(path), {.attributes = prepared.directory->attributes()})});
    steps.emplace_back(Link{parent, std::string(name_of(path)), id});
    if (layer_.state_.claim(path) != nullptr) steps.emplace_back(Release{std::string(path)});
    return id;
  }

  void add_steps(Prepared& prepared, Transaction& steps) {
    const Copy& copy = *prepared.copy;
    const Name name = name_of(copy.path);
    Record record{.attributes = copy.version.attributes, .own = kOwnAll | kHeld, .blob = prepared.blob};
    record.attributes.links = 1;
    record.attributes.size = copy.bytes.size();
    record.attributes.blocks = blocks_for(copy.bytes.size());

    // The kernel may go on using the node that it has for a moment. So if the copy is of that same file, the node is
    // kept.
    const NodeId directory = provide_directory(prepared, parent_of(copy.path), steps);
    Node* node = layer_.nodes_.find_path(copy.path);
    const bool is_same = node != nullptr && node->borrows() && node->version.identity == copy.version.identity &&
                         node->attributes().links == 1 && copy.version.attributes.links == 1 && !copy.base_bytes &&
                         layer_.nodes_.find(node->id) == node;
    if (is_same) {
      record.id = node->id;
      record.origin = Origin{copy.path, copy.version};
      prepared.kept_node = node;
    } else {
      if (const Record* old = layer_.state_.child(directory, name))
        drop_tree(layer_.state_, directory, std::string(name), *old, steps);
      record.id = layer_.tree_.new_id(lock_);
    }
    const NodeId id = record.id;
    steps.emplace_back(Claim{copy.path, prepared.base});
    steps.emplace_back(Put{std::move(record)});
    steps.emplace_back(Link{directory, std::string(name), id});
  }

  Holder& holder_;
  Layer& layer_;
  LayerLock& lock_;
  std::list<Layer::PathNodes> paths_;
  std::list<Prepared> prepared_;
  StringMap<NodeId> made_;  // the directories that provide_directory() has added, by path
};

void Holder::hold(const std::vector<Copy>& copies, const std::vector<std::string>& staged) {
  if (copies.empty() && staged.empty()) return;
  LayerLock lock(layer_.mutex_);
  Holding holding(*this, lock);
  for (const Copy& copy : copies) holding.prepare(copy);
  std::vector<Node*> nodes;
  for (const std::string& path : staged) {
    const Record* record = layer_.state_.find(path);
    if (record == nullptr || record->owns(kHeld)) continue;
    if (Node* node = holding.find(path)) nodes.push_back(node);
  }
  holding.commit(nodes);
}

}  // namespace stage::layer

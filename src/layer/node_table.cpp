#include "layer/node_table.h"

#include <algorithm>

#include "base/error.h"

namespace stage::layer {
namespace {

constexpr size_t kMostAbsentNames = 200'000;

uint32_t hash_of_id(NodeId id) {
  return static_cast<uint32_t>(id * 0x9e3779b97f4a7c15 >> 32);
}

bool has_moved(const Node& node) {
  if (node.record() == nullptr || !node.record()->origin || node.parent == nullptr) return false;
  const std::string& origin = node.record()->origin->path;
  return name_of(origin) != node.name || node.parent->directory->source() != parent_of(origin);
}

}  // namespace

NodeTable::NodeTable(std::function<void(Node&)> retire)
    : retire_(std::move(retire)), root_(&add(kRootId, {.attributes = {.mode = S_IFDIR}})) {
  root_->references = 1;
  root_->is_named_ = true;
}

NodeTable::~NodeTable() {
  for_each([](Node& node) { delete &node; });
}

Node* NodeTable::find(NodeId id) const {
  return by_id_.find(hash_of_id(id), [&](const Node& node) { return node.id == id; });
}

Node* NodeTable::find_path(std::string_view path) const {
  Node* node = root_;
  for (const Name name : components_of(path)) {
    if (node == nullptr || !node->directory) return nullptr;
    node = child(*node, name);
  }
  return node;
}

Node& NodeTable::add(NodeId id, const Version& version) {
  auto node = std::make_unique<Node>();
  node->inode = id;
  node->version = version;
  if (S_ISDIR(version.attributes.mode)) node->directory = std::make_unique<Directory>();
  index(*node, id);
  return *node.release();
}

void NodeTable::index(Node& node, NodeId id) {
  if (node.id != 0) {
    unindex(node);
    unindexed_.erase(&node);
  }
  if (Node* displaced = find(id)) unindex(*displaced);
  node.id = id;
  by_id_.insert(hash_of_id(id), node);
}

void NodeTable::show_as(Node& node, uint64_t inode, NodeId id) {
  if (const auto lent = lent_numbers_.find(node.inode); lent != lent_numbers_.end() && lent->second == &node) {
    lent_numbers_.erase(lent);
  }
  node.inode = inode != id && lent_numbers_.emplace(inode, &node).second ? inode : id;
}

Node* NodeTable::borrower_of(NodeId number) const {
  const auto lent = lent_numbers_.find(number);
  return lent != lent_numbers_.end() && lent->second->id != number ? lent->second : nullptr;
}

void NodeTable::unindex(Node& node) {
  if (by_id_.erase(hash_of_id(node.id), node)) unindexed_.insert(&node);
}

void NodeTable::release(Node& node, uint64_t references) {
  node.references -= std::min(references, node.references);
  // Deleting a node may take the last reference from its parent. This loops rather than recurses, since a tree can be
  // of any depth.
  for (Node* unused = &node; unused != nullptr && unused != root_ && unused->references == 0;) {
    retire_(*unused);
    detach_everywhere(*unused);
    if (unused->directory) absent_names_ -= unused->directory->children.size();
    if (!by_id_.erase(hash_of_id(unused->id), *unused)) unindexed_.erase(unused);
    if (unused->inode != unused->id) show_as(*unused, unused->id, unused->id);
    const std::unique_ptr<Node> owner(unused);
    unused = owner->parent;
    if (unused != nullptr) --unused->references;
  }
}

Node* NodeTable::child(const Node& directory, Name name) {
  return directory.directory->children.find(name).value_or(nullptr);
}

void NodeTable::attach(Node& directory, Name name, Node& node) {
  if (node.is_named_ && node.parent == &directory && node.name == name) return;
  if (node.directory && is_within(directory, node)) throw Errno(ESTALE);
  ++directory.references;
  detach(directory, name);
  if (node.directory || node.attributes().links <= 1) detach_everywhere(node);
  Node* previous = std::exchange(node.parent, &directory);
  if (node.is_named_) {
    previous->directory->children.store_name(node);
    node.make_extras().other_names.emplace_back(std::exchange(previous, nullptr), std::move(node.name));
  }
  node.name = name;
  Children& children = directory.directory->children;
  node.is_named_ ? children.add(name, &node) : children.add_single(node);
  node.is_named_ = true;
  if (previous != nullptr) release(*previous);
}

void NodeTable::detach(Node& directory, Name name) {
  const std::optional<Node*> found = directory.directory->children.remove(name);
  if (!found) return;
  Node* node = *found;
  if (node == nullptr) --absent_names_;
  if (node == nullptr || !node->extras || node->extras->other_names.empty()) {
    if (node != nullptr) node->is_named_ = false;
    return;
  }
  auto& others = node->extras->other_names;
  const auto other = std::find(others.begin(), others.end(), std::pair(&directory, std::string(name)));
  if (other != others.end()) {
    std::swap(*other, others.back());
  } else {
    std::tie(node->parent, node->name) = others.back();
    if (node->record() == nullptr) node->mark_stale();  // The workspace may have lost that name since.
  }
  others.pop_back();
  release(directory);
}

void NodeTable::distrust(Node& directory, Name name) {
  Node* node = child(directory, name);
  if (node == nullptr || !node->extras || node->extras->other_names.empty()) return;
  auto& others = node->extras->other_names;
  auto other = std::find(others.begin(), others.end(), std::pair(&directory, std::string(name)));
  if (other == others.end()) {
    --other;
    std::swap(node->parent, other->first);
    std::swap(node->name, other->second);
    if (node->record() == nullptr) node->mark_stale();
  }
  std::rotate(others.begin(), other, other + 1);
}

void NodeTable::detach_everywhere(Node& node) {
  while (node.is_named_) detach(*node.parent, Name(node.name));
}

bool NodeTable::note_absent(Node& directory, Name name) {
  auto& children = directory.directory->children;
  if (children.find(name)) return true;
  if (absent_names_ >= kMostAbsentNames) return false;
  children.add(name, nullptr);
  ++absent_names_;
  return true;
}

std::string view_path(const Node& node) {
  size_t length = 0;
  for (const Node* at = &node; at->parent != nullptr; at = at->parent) length += at->name.size() + 1;
  std::string path(std::max<size_t>(length, 1) - 1, '/');
  for (const Node* at = &node; at->parent != nullptr; at = at->parent) {
    length -= at->name.size() + 1;
    at->name.copy(&path[length], at->name.size());
  }
  return path;
}

bool is_within(const Node& node, const Node& directory) {
  const Node* at = &node;
  while (at != nullptr && at != &directory) at = at->parent;
  return at != nullptr;
}

std::optional<std::string> workspace_path(const Node& node) {
  if (node.record() != nullptr) return node.borrows() ? std::optional(node.record()->origin->path) : std::nullopt;
  if (node.parent == nullptr) return "";
  const auto& source = node.parent->directory->source();
  return source ? std::optional(join(*source, node.name)) : std::nullopt;
}

std::vector<std::string> known_paths(const Node& node) {
  std::vector<std::string> paths{view_path(node)};
  const std::string own = paths[0];
  size_t length = own.size();  // of the path of `at`
  for (const Node* at = &node; at->parent != nullptr; at = at->parent) {
    const std::string_view below = relative_to(own, std::string_view(own).substr(0, length));
    if (has_moved(*at)) paths.push_back(join(at->record()->origin->path, below));
    if (at->record() != nullptr) {
      for (const auto& former : at->record()->former_paths) paths.push_back(join(former, below));
    }
    length -= std::min(length, at->name.size() + 1);
  }
  if (node.extras) {
    for (const auto& [directory, name] : node.extras->other_names) {
      for (const auto& path : known_paths(*directory)) paths.push_back(join(path, name));
    }
  }
  return paths;
}

bool has_paths_of_its_own(const Node& node) {
  return (node.record() != nullptr && (has_moved(node) || !node.record()->former_paths.empty())) ||
         (node.extras && !node.extras->other_names.empty());
}

}  // namespace stage::layer

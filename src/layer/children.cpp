#include "layer/children.h"

#include "layer/node.h"

namespace stage::layer {
namespace {

uint32_t hash_of_name(std::string_view name) {
  return static_cast<uint32_t>(hash64(name));
}

}  // namespace

Node* Children::find_single(uint32_t hash, std::string_view name) const {
  return singles_.find(hash, [&](const Node& node) { return node.name == name; });
}

std::optional<Node*> Children::find(std::string_view name) const {
  if (Node* node = find_single(hash_of_name(name), name)) return node;
  if (!others_) return std::nullopt;
  const auto found = others_->find(name);
  return found != others_->end() ? std::optional(found->second) : std::nullopt;
}

void Children::for_each(const std::function<void(const std::string&, Node*)>& visit) const {
  for (Node* node : singles_.slots()) {
    if (node != nullptr) visit(node->name, node);
  }
  if (!others_) return;
  for (const auto& [name, node] : *others_) visit(name, node);
}

void Children::add_single(Node& node) {
  singles_.insert(hash_of_name(node.name), node);
}

void Children::add(std::string_view name, Node* node) {
  if (!others_) others_ = std::make_unique<StringMap<Node*>>();
  others_->emplace(name, node);
}

void Children::store_name(Node& node) {
  if (singles_.erase(hash_of_name(node.name), node)) add(node.name, &node);
}

std::optional<Node*> Children::remove(std::string_view name) {
  const uint32_t hash = hash_of_name(name);
  if (Node* node = find_single(hash, name)) {
    singles_.erase(hash, *node);
    return node;
  }
  if (!others_) return std::nullopt;
  const auto found = others_->find(name);
  return found != others_->end() ? std::optional(others_->extract(found).mapped()) : std::nullopt;
}

}  // namespace stage::layer

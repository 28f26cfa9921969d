#include "layer/holder.h"

#include <algorithm>
#include <iterator>

#include "layer/compare.h"
#include "layer/layer_internals.h"

namespace stage::layer {

const Workspace& Holder::workspace() const {
  return layer_.workspace_;
}

void Holder::inspect(const std::function<void(const State&)>& look) const {
  const LayerLock lock(layer_.mutex_);
  look(layer_.state_);
}

std::optional<Record> Holder::record(const std::string& path) const {
  const LayerLock lock(layer_.mutex_);
  const Record* found = layer_.state_.find(path);
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

std::optional<Base> Holder::base(const std::string& path) const {
  const LayerLock lock(layer_.mutex_);
  const Base* found = layer_.state_.claim(path);
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

std::optional<std::string> Holder::text_of(const Base& base) const {
  if (!base.text) return std::nullopt;
  try {
    std::string bytes = layer_.data_.open(*base.text).read_all();
    if (base.digest == digest_of(bytes)) return bytes;
  } catch (const Error& error) {
    if (error.cause() != EIO) throw;
  }
  return std::nullopt;
}

bool Holder::shows_workspace(const std::string& path) const {
  const LayerLock lock(layer_.mutex_);
  return layer::shows_workspace(layer_.state_, path) && !layer_.is_masked(parent_of(path), name_of(path));
}

std::optional<std::string> Holder::read(const std::string& path) const {
  LayerLock lock(layer_.mutex_);
  const Record* record = layer_.state_.find(path);
  if (record != nullptr && !record->is_file()) return std::nullopt;
  if (record != nullptr && !record->borrows()) {
    const Space::Hold hold = layer_.space_.hold();
    const Blob blob = record->blob;
    std::optional<Content> content;
    if (const Pin node(layer_.nodes_, layer_.nodes_.find(record->id)); node && node->record() == record)
      content = layer_.contents_.open(lock, *node, true).content;
    lock.unlock();
    return (content ? *content : layer_.data_.open(blob)).read_all();
  }
  const std::string source = record != nullptr ? record->origin->path : path;
  lock.unlock();
  if (record == nullptr && !shows_workspace(path)) return std::nullopt;
  const auto content = workspace_content(layer_.workspace_, source);
  return content ? std::optional(content->read_all()) : std::nullopt;
}

void Holder::mask(std::set<std::string, std::less<>> paths) {
  const LayerLock lock(layer_.mutex_);
  std::vector<std::string> changed;
  std::ranges::set_symmetric_difference(paths, layer_.masked_, std::back_inserter(changed));
  layer_.masked_ = std::move(paths);
  for (const std::string& path : changed) {
    Node* node = layer_.nodes_.find_path(path);
    if (node == nullptr || node->record() == nullptr) {
      withdraw(lock, path);
    } else if (node->directory) {
      std::vector<std::string> unstaged;
      node->directory->children.for_each([&](const std::string& name, Node* child) {
        if (child == nullptr || child->record() == nullptr) unstaged.push_back(join(path, name));
      });
      for (const std::string& inner : unstaged) withdraw(lock, inner);
      layer_.freshness_.invalidate_tree(lock, *node);
    }
  }
}

void Holder::catch_up(const std::string& path) {
  const auto live = layer_.workspace_.stat(path);
  const LayerLock lock(layer_.mutex_);
  Node* node = layer_.nodes_.find_path(path);
  if (node != nullptr && node->record() == nullptr && (!live || live->identity != node->version.identity))
    withdraw(lock, path);
}

void Holder::forget_tree(const std::string& directory) {
  const LayerLock lock(layer_.mutex_);
  if (Node* node = layer_.nodes_.find_path(directory); node != nullptr && node->directory)
    layer_.freshness_.invalidate_tree(lock, *node);
}

// Takes a name from its node, because the name now means something else.
void Holder::withdraw(const LayerLock& lock, std::string_view path) {
  const Pin directory(layer_.nodes_, layer_.nodes_.find_path(parent_of(path)));
  if (!directory || !directory->directory) return;
  const Name name = name_of(path);
  if (Node* node = NodeTable::child(*directory, name)) NodeTable::mark_superseded(*node);
  directory->directory->extra_subdirectories.reset();
  layer_.freshness_.withdraw_name(lock, *directory, name);
}

}  // namespace stage::layer

#include "layer/passage.h"

#include "layer/layer_internals.h"

namespace stage::layer {

const Workspace& Passage::workspace() const {
  return layer_.workspace_;
}

std::string Passage::path_of(const Node& node) const {
  const LayerLock lock(layer_.mutex_);
  return view_path(node);
}

std::optional<Version> Passage::real_version(Node& node) const {
  const LayerLock lock(layer_.mutex_);
  const bool is_plain = node.record() == nullptr || (node.directory && node.borrows());
  const bool is_real = is_plain && node.is_named() && !node.is_removed() && workspace_path(node) == view_path(node);
  return is_real ? std::optional(node.version) : std::nullopt;
}

bool Passage::borrows_file(const Node& node) const {
  const LayerLock lock(layer_.mutex_);
  return node.is_file() && node.borrows();
}

bool Passage::is_unstaged(Node& directory, Name name) const {
  const LayerLock lock(layer_.mutex_);
  const std::string path = join(view_path(directory), name);
  const Record* record = staged_child(layer_.state_, directory, name);
  if (directory.is_removed() || layer_.state_.claim(path) != nullptr) return false;
  return record == nullptr || (record->is_directory() && record->borrows() && record->origin->path == path &&
                               layer_.state_.entries(record->id) == nullptr);
}

bool Passage::is_in_place(const Node& directory) const {
  const LayerLock lock(layer_.mutex_);
  for (const Node* above = &directory; above != nullptr; above = above->parent) {
    const auto& source = above->directory->source();
    if (source ? *source != view_path(*above) : layer_.state_.borrower_of(view_path(*above)) != nullptr) return false;
  }
  return true;
}

bool Passage::merge_directory(const std::string& path) {
  LayerLock lock(layer_.mutex_);
  const Layer::PathNodes nodes(layer_, lock, path, true);
  return nodes.directory() != nullptr && nodes.directory()->directory->source() == path;
}

void Passage::catch_up(Node& directory, Name name) {
  LayerLock lock(layer_.mutex_);
  layer_.freshness_.forget_directories(lock);
  layer_.freshness_.invalidate(lock, directory, true);
  layer_.freshness_.invalidate_name(lock, directory, name);
  if (Node* node = NodeTable::child(directory, name); node != nullptr && node->borrows())
    layer_.freshness_.invalidate(lock, *node, false);
  layer_.follow_workspace(lock, directory, name);
}

void Passage::catch_up(Node& node) {
  const LayerLock lock(layer_.mutex_);
  layer_.freshness_.invalidate(lock, node, true);
}

void Passage::catch_up(const std::string& path) {
  LayerLock lock(layer_.mutex_);
  const Layer::PathNodes nodes(layer_, lock, parent_of(path), false);
  if (nodes.directory() == nullptr) return;
  layer_.freshness_.invalidate_name(lock, *nodes.directory(), name_of(path));
  if (Node* node = NodeTable::child(*nodes.directory(), name_of(path)); node != nullptr && node->borrows())
    layer_.freshness_.invalidate(lock, *node, false);
}

Passage::Staged Passage::look(const std::string& path) {
  LayerLock lock(layer_.mutex_);
  const State& state = layer_.state_;
  Staged staged{.hold = layer_.space_.hold()};
  if (const Record* record = state.find(path); record != nullptr && record->is_file()) {
    const Layer::PathNodes nodes(layer_, lock, path, false);
    Node* node = nodes.end();
    // The record is copied before the bytes are opened. If the file is written in between, give_up() then sees that the
    // record has changed.
    if (node != nullptr && node->is_file() && node->record() != nullptr) {
      staged.record = *node->record();
      staged.has_writer = node->has_writers();
      staged.content = layer_.contents_.open(lock, *node, true).content;
    }
  } else if (record != nullptr) {
    staged.record = *record;
  }
  if (const Base* base = state.claim(path)) staged.base = *base;
  return staged;
}

std::vector<std::string> Passage::staged_files(const std::string& directory) const {
  const LayerLock lock(layer_.mutex_);
  const State& state = layer_.state_;
  std::vector<std::string> files;
  std::vector<std::pair<const Record*, std::string>> pending{{state.find(directory), directory}};
  while (!pending.empty()) {
    const auto [record, path] = std::move(pending.back());
    pending.pop_back();
    if (record == nullptr) continue;
    if (record->is_file()) files.push_back(path);
    if (const State::Entries* entries = state.entries(record->id)) {
      for (const auto& [name, id] : *entries) pending.emplace_back(state.record(id), join(path, name));
    }
  }
  return files;
}

bool Passage::give_up(const std::string& path, const Staged& seen) {
  LayerLock lock(layer_.mutex_);
  layer_.freshness_.forget_directories(lock);
  const Layer::PathNodes nodes(layer_, lock, parent_of(path), true);
  if (nodes.directory() == nullptr || nodes.directory()->directory->source() != parent_of(path)) return false;
  const Record* record = layer_.state_.find(path);
  if (record == nullptr ? seen.record.has_value() : *record != seen.record || record->is_directory()) return false;
  const Node* node = record != nullptr ? layer_.nodes_.find(record->id) : nullptr;
  if (node != nullptr && node->is_being_written()) return false;
  layer_.give_up_name(lock, *nodes.directory(), name_of(path));
  return true;
}

}  // namespace stage::layer

#include "layer/passage.h"

#include <list>

#include "layer/layer_internals.h"

namespace stage::layer {

// The nodes from the root to a path, which live as long as this does. It must go while the lock is held.
class Passage::Way {
 public:
  Way(Layer& layer, Lock& lock, std::string_view path, bool merges) : end_(&layer.root()) {
    for (const Name name : components_of(path)) {
      if (end_ == nullptr || !end_->directory) {
        end_ = nullptr;
        return;
      }
      if (merges) layer.follow_workspace(lock, *end_, name);
      end_ = pins_.emplace_back(layer.resolve(lock, *end_, name)).get();
    }
  }

  // Null if nothing is there.
  Node* end() const { return end_; }
  Node* directory() const { return end_ != nullptr && end_->directory ? end_ : nullptr; }

 private:
  std::list<Layer::Pin> pins_;
  Node* end_;
};

const Workspace& Passage::workspace() const {
  return layer_.workspace_;
}

std::string Passage::path_of(const Node& node) const {
  const Lock lock = layer_.enter();
  return view_path(node);
}

std::optional<Version> Passage::real_version(Node& node) const {
  const Lock lock = layer_.enter();
  const bool is_plain = node.record == nullptr || (node.directory && node.borrows());
  const bool is_real = is_plain && node.named && !node.removed && workspace_path(node) == view_path(node);
  return is_real ? std::optional(node.version) : std::nullopt;
}

bool Passage::borrows_file(const Node& node) const {
  const Lock lock = layer_.enter();
  return node.is_file() && node.borrows();
}

bool Passage::is_unstaged(Node& directory, Name name) const {
  const Lock lock = layer_.enter();
  const std::string path = join(view_path(directory), name);
  const Record* record = directory.has_entries() ? layer_.state_.child(directory.id, name) : nullptr;
  if (directory.removed || layer_.state_.claim(path) != nullptr) return false;
  return record == nullptr || (record->is_directory() && record->borrows() && record->origin->path == path &&
                               layer_.state_.entries(record->id) == nullptr);
}

bool Passage::is_in_place(const Node& directory) const {
  const Lock lock = layer_.enter();
  for (const Node* above = &directory; above != nullptr; above = above->parent) {
    const auto& source = above->directory->source;
    if (source ? *source != view_path(*above) : layer_.state_.borrower_of(view_path(*above)) != nullptr) return false;
  }
  return true;
}

bool Passage::merge_directory(const std::string& path) {
  Lock lock = layer_.enter();
  const Way way(layer_, lock, path, true);
  return way.directory() != nullptr && way.directory()->directory->source == path;
}

void Passage::catch_up(Node& directory, Name name) {
  Lock lock = layer_.enter();
  layer_.workspace_.forget_directories();
  layer_.invalidate(lock, directory, true);
  layer_.invalidate_name(lock, directory, name);
  if (Node* node = NodeTable::child(directory, name); node != nullptr && node->borrows())
    layer_.invalidate(lock, *node, false);
  layer_.follow_workspace(lock, directory, name);
}

void Passage::catch_up(Node& node) {
  const Lock lock = layer_.enter();
  layer_.invalidate(lock, node, true);
}

void Passage::catch_up(const std::string& path) {
  Lock lock = layer_.enter();
  const Way way(layer_, lock, parent_of(path), false);
  if (way.directory() == nullptr) return;
  layer_.invalidate_name(lock, *way.directory(), name_of(path));
  if (Node* node = NodeTable::child(*way.directory(), name_of(path)); node != nullptr && node->borrows())
    layer_.invalidate(lock, *node, false);
}

Passage::Staged Passage::look(const std::string& path) {
  Lock lock = layer_.enter();
  const State& state = layer_.state_;
  Staged staged{.hold = layer_.space_.hold()};
  if (const Record* record = state.find(path); record != nullptr && record->is_file()) {
    const Way way(layer_, lock, path, false);
    Node* node = way.end();
    // The record is taken first. If the file is written while its bytes are opened, give_up() will see that.
    if (node != nullptr && node->is_file() && node->record != nullptr) {
      staged.record = *node->record;
      staged.has_writer = node->file && node->file->writers > 0;
      staged.content = layer_.source_of(lock, *node, true).content;
    }
  } else if (record != nullptr) {
    staged.record = *record;
  }
  if (const Base* base = state.claim(path)) staged.base = *base;
  return staged;
}

std::vector<std::string> Passage::staged_files(const std::string& directory) const {
  const Lock lock = layer_.enter();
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
  Lock lock = layer_.enter();
  layer_.workspace_.forget_directories();
  const Way way(layer_, lock, parent_of(path), true);
  if (way.directory() == nullptr || way.directory()->directory->source != parent_of(path)) return false;
  const Record* record = layer_.state_.find(path);
  if (record == nullptr ? seen.record.has_value() : *record != seen.record || record->is_directory()) return false;
  const Node* node = record != nullptr ? layer_.nodes_.find(record->id) : nullptr;
  if (node != nullptr && (node->changing || (node->file && node->file->writers > 0))) return false;
  layer_.give_up_name(lock, *way.directory(), name_of(path));
  return true;
}

}  // namespace stage::layer

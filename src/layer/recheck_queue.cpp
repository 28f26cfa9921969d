#include "layer/recheck_queue.h"

namespace stage::layer {

bool RecheckQueue::could_follow(const LayerLock& /*lock*/, const Node& directory, Name name,
                                const Record& record) const {
  if (record.borrows()) return true;
  const auto& source = directory.directory->source();
  // After `mv d e; mkdir d; cp e/x d/x`, the new d has no source, and yet d/x may equal its base.
  if (!source) return !state_.all_claims().empty() && state_.claim(view_path(directory), name) != nullptr;
  if (record.is_directory()) return true;
  const Base* base = state_.claim(*source, name);
  return base != nullptr && (base->version.attributes.size == record.attributes.size || record.is_workspace_link());
}

void RecheckQueue::add(const LayerLock& lock, Node& directory, Name name) {
  const Record* record = staged_child(state_, directory, name);
  if (record != nullptr && could_follow(lock, directory, name, *record)) insert(queued_, directory, name);
}

void RecheckQueue::add(const LayerLock& lock, const Node& node) {
  if (node.is_named() && node.parent != nullptr && !node.has_writers()) add(lock, *node.parent, Name(node.name));
}

void RecheckQueue::add_path(const LayerLock& lock, std::string_view path) {
  Node* directory = nodes_.find_path(parent_of(path));
  if (directory != nullptr && directory->directory) add(lock, *directory, name_of(path));
}

bool RecheckQueue::add_if_unwatched(const LayerLock& lock, const Node& directory) {
  const Node* top = &directory;
  if (top->directory->source()) return false;
  while (top->is_named() && top->parent != nullptr && !top->parent->directory->source()) top = top->parent;
  if (!top->is_named() || top->parent == nullptr || top->parent->directory->is_tracked()) return false;
  add(lock, *top);
  return true;
}

void RecheckQueue::postpone(const LayerLock& /*lock*/, Node& directory, Name name, Time command) {
  if (postponed_.empty()) postponed_for_ = command;
  insert(postponed_, directory, name);
}

void RecheckQueue::resume_postponed(const LayerLock& /*lock*/, const std::optional<Time>& running) {
  if (running != postponed_for_) queue_all(postponed_);
}

void RecheckQueue::add_for_next_round(const LayerLock& /*lock*/, Node& directory, Name name) {
  insert(next_round_, directory, name);
}

void RecheckQueue::insert(Names& names, Node& directory, Name name) {
  if (names.emplace(&directory, name).second) ++directory.references;
  poller_.poke();
}

void RecheckQueue::queue_all(Names& names) {
  queued_.merge(names);
  // merge() leaves the names that were in both sets. Each of those has one reference too many.
  for (const auto& [directory, name] : std::exchange(names, {})) --directory->references;
}

std::vector<std::pair<Pin, std::string>> RecheckQueue::take(const LayerLock& /*lock*/) {
  std::vector<std::pair<Pin, std::string>> names;
  names.reserve(queued_.size());
  for (const auto& [directory, name] : std::exchange(queued_, {})) {
    names.emplace_back(Pin(nodes_, directory), name);
    --directory->references;
  }
  return names;
}

}  // namespace stage::layer

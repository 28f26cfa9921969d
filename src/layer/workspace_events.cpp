// Handling what the watches report about the user's changes to the workspace.

#include <algorithm>

#include "layer/layer_internals.h"

namespace stage::layer {

void Layer::on_events(std::span<const DirectoryWatcher::Event> events) {
  using Event = DirectoryWatcher::Event;
  LayerLock lock(mutex_);
  std::vector<std::string> made;
  for (const Event& event : events) {
    if (event.kind == Event::root) {
      follow_root(lock);
      continue;
    }
    if (event.kind == Event::everything) {
      freshness_.forget_directories(lock);
      freshness_.invalidate_tree(lock, root());
      if (companion_) companion_->workspace_changed("");
      continue;
    }
    const std::vector<Pin> directories = freshness_.watched_by(lock, event.watch);
    if (event.is_made && !event.is_directory && !directories.empty()) {
      if (const auto& source = directories[0]->directory->source()) made.push_back(join(*source, event.name));
    }
    for (const Pin& directory : directories) on_event(lock, *directory, event);
  }
  if (!made.empty()) freshness_.look_for_new_links(lock, made);
  // If a name came or went, recheck now rather than at the poller's next round. After the user's `git commit`, the new
  // ref shows at once, and its objects may be in a directory that both sides made and that is not merged yet.
  const auto is_about_names = [](const Event& event) { return event.kind != Event::content; };
  if (std::any_of(events.begin(), events.end(), is_about_names)) recheck_queued(lock);
}

void Layer::on_event(const LayerLock& lock, Node& directory, const DirectoryWatcher::Event& event) {
  using Event = DirectoryWatcher::Event;
  const Name name(event.name);
  if (event.kind == Event::directory || (event.kind == Event::entry && event.is_directory))
    freshness_.forget_directories(lock);
  if (event.kind == Event::directory) return freshness_.invalidate_tree(lock, directory);
  if (name.empty()) return freshness_.invalidate(lock, directory, false);

  // A pinned entry is not affected by the event. A pinned directory that was replaced still is, since the ignored files
  // in it come from the real one.
  const auto& own_source = directory.directory->source();
  const bool holds_still = own_source && workspace_.holds_still(*own_source, name, event.is_directory);
  if (holds_still && !event.is_directory) return;

  tell_companion_of_event(lock, directory, name);
  if (!holds_still) notice_event(lock, directory, event);
  rechecks_.add(lock, directory, name);
  // After `mv d e; mkdir d` in the view, the workspace's d is watched only for e. But the new d may have a file of this
  // name that could now follow the workspace.
  if (const auto& source = directory.directory->source(); source && state_.claim(*source, name) != nullptr) {
    if (state_.find(*source) != directory.record()) rechecks_.add_path(lock, join(*source, name));
  }
  const Node* file = event.kind == Event::entry ? NodeTable::child(directory, name) : nullptr;
  if (file != nullptr && file->record() != nullptr && file->record()->is_workspace_link()) recheck_links(lock, *file);
  freshness_.invalidate_reported(lock, directory, event);
}

// The agent has edited a, which is a hard link of b, and the user replaces a. That makes b a separate file, though no
// watch reports anything about b.
void Layer::recheck_links(const LayerLock& lock, const Node& file) {
  if (!file.extras || file.extras->other_names.empty()) return;
  const auto recheck = [&](Node& directory, const std::string& name) {
    rechecks_.add(lock, directory, Name(name));
    listener_.name_changed(directory, Name(name));
  };
  recheck(*file.parent, file.name);
  for (const auto& [directory, name] : file.extras->other_names) recheck(*directory, name);
}

void Layer::follow_root(const LayerLock& lock) {
  if (freshness_.follow_root(lock) && companion_) companion_->workspace_changed("");
}

}  // namespace stage::layer

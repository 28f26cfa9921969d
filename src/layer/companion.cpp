// Telling a Companion what happens in the directories that it follows.

#include "layer/holder.h"
#include "layer/layer_internals.h"

namespace stage::layer {

pid_t& requesting_thread() {
  thread_local pid_t thread = 0;
  return thread;
}

void Layer::accompany(const store::Stage& stage, store::Volume volume, const MakeCompanion& make) {
  // The user's git cannot change a pinned base, so there is nothing to keep consistent.
  if (companion_ || !make || workspace_.pinned()) return;
  auto companion = make(stage, volume, Holder(*this));
  if (!companion) return;
  {
    const LayerLock lock(mutex_);
    followed_name_ = companion->followed_name();
    companion_ = std::move(companion);
    workspace_.use_spares([this](std::string_view directory) { return companion_->spare_of(directory); });
  }
  companion_->review();
}

bool Layer::is_followed(const LayerLock& /*lock*/, const Node& directory) const {
  if (!companion_) return false;
  for (const Node* next = &directory; next != nullptr; next = next->parent) {
    if (next->name == followed_name_) return true;
  }
  return false;
}

bool Layer::is_masked(std::string_view directory, Name name) const {
  if (masked_.empty() || directory.find(followed_name_) == std::string_view::npos) return false;
  const std::string path = join(directory, name);
  for (std::string_view above = path; !above.empty(); above = parent_of(above)) {
    if (masked_.contains(above)) return true;
  }
  return false;
}

void Layer::tell_companion_of_open(LayerLock& lock, Node& node, bool writes) {
  if (node.parent == nullptr || !is_followed(lock, *node.parent)) return;
  if (node.is_named()) {
    const std::string path = view_path(node);
    lock.unlocked([&] {
      if (writes) return companion_->before_change({ComingChange::Kind::write, path, "", requesting_thread()});
      companion_->before_open(path, requesting_thread(), Sign::open);
    });
  }
}

void Layer::tell_companion_of_change(LayerLock& lock, ComingChange::Kind kind, const Node& directory, Name name) {
  if (!is_followed(lock, directory)) return;
  const ComingChange change{kind, join(view_path(directory), name), "", requesting_thread()};
  lock.unlocked([&] { companion_->before_change(change); });
}

void Layer::tell_companion_of_rename(LayerLock& lock, const RenameEnd& from, const RenameEnd& to) {
  tell_companion_of_change(lock, ComingChange::Kind::remove, from.directory, from.name);
  if (!is_followed(lock, to.directory)) return;
  const ComingChange change{ComingChange::Kind::replace, join(view_path(to.directory), to.name),
                            join(view_path(from.directory), from.name), requesting_thread()};
  lock.unlocked([&] { companion_->before_change(change); });
}

void Layer::tell_companion_of_event(const LayerLock& lock, const Node& directory, Name name) {
  if (is_followed(lock, directory)) companion_->workspace_changed(join(view_path(directory), name));
}

}  // namespace stage::layer

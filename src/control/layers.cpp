#include "control/layers.h"

#include <list>

#include "store/killed_server.h"

namespace stage::control {

Layers::Layers(store::Stage stage, layer::Quota* quota, ListenerFor listener_for)
    : stage_(std::move(stage)), quota_(quota), listener_for_(std::move(listener_for)) {}

layer::Layer& Layers::get(store::Volume volume) {
  layer::Layer* workspace = volume == store::Volume::git ? &get(store::Volume::workspace) : nullptr;
  const std::lock_guard lock(mutex_);
  auto& layer = layers_.at(static_cast<size_t>(volume));
  if (layer) return *layer;
  layer = std::make_unique<layer::Layer>(stage_, volume, quota_, listener_for_(volume));
  // A power cut may have left a checkpoint in the workspace volume but not in the git volume. The git volume then gets
  // the same mark on its present state, which is the nearest that it has.
  for (layer::Mark& mark : workspace != nullptr ? workspace->marks_from(layer->epoch()) : std::vector<layer::Mark>()) {
    if (mark.kind != layer::MarkKind::internal) layer::Layer::Pause(*layer).commit({layer::AddMark{std::move(mark)}});
  }
  return *layer;
}

std::vector<layer::Layer*> Layers::opened() {
  const std::lock_guard lock(mutex_);
  std::vector<layer::Layer*> opened;
  for (const auto& layer : layers_) {
    if (layer) opened.push_back(layer.get());
  }
  return opened;
}

layer::Mark Layers::mark(layer::MarkKind kind, const std::string& label) {
  std::list<layer::Layer::Pause> pauses;
  layer::Mark mark{.kind = kind, .label = label};
  const auto deletions =
      kind == layer::MarkKind::checkpoint ? layer::RecentDeletions::wait : layer::RecentDeletions::count;
  for (const store::Volume volume : stage_.applied_volumes()) {
    mark.id = std::max(mark.id, pauses.emplace_back(get(volume), deletions).state().epoch());
  }
  mark.time = Time::now();
  // Checkpoints are listed from the workspace volume. It is marked last, so that a crash cannot list one that the git
  // volume lacks.
  for (auto pause = pauses.rbegin(); pause != pauses.rend(); ++pause) pause->commit({layer::AddMark{mark}});
  if (kind != layer::MarkKind::internal) has_made_checkpoint_ = true;
  return mark;
}

void Layers::sync() {
  for (layer::Layer* layer : opened()) layer->sync_all();
}

void Layers::compact() {
  for (const store::Volume volume : stage_.applied_volumes()) get(volume).compact();
}

layer::Transaction Layers::nameless_files() {
  layer::Transaction records;
  for (layer::Layer* layer : opened()) layer->add_nameless_files(records);
  return records;
}

void Layers::close() {
  std::exception_ptr failure;
  for (layer::Layer* layer : opened()) {
    try {
      layer->close();
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
  if (has_made_checkpoint_) store::forget_killed_server(stage_);
}

}  // namespace stage::control

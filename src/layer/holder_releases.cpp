// Letting paths show the workspace again, for a companion.

#include "layer/holder.h"
#include "layer/layer_internals.h"

namespace stage::layer {

void Holder::drop_tree(const State& state, NodeId directory, const std::string& name, const Record& record,
                       Transaction& steps) {
  if (const State::Entries* entries = state.entries(record.id)) {
    for (const auto& [inner_name, id] : *entries) {
      if (const Record* inner = state.record(id)) drop_tree(state, record.id, inner_name, *inner, steps);
    }
  }
  steps.emplace_back(Unlink{directory, name});
  if (record.is_directory() || record.attributes.links <= 1) {
    steps.emplace_back(Drop{record.id});
    return;
  }
  // Its other names keep the record.
  Record remaining = record;
  --remaining.attributes.links;
  steps.emplace_back(Put{std::move(remaining)});
}

void Holder::release(const std::vector<std::string>& paths) {
  const LayerLock lock(layer_.mutex_);
  const State& state = layer_.state_;
  Transaction steps;
  for (const std::string& path : paths) {
    const Record* record = state.find(path);
    const Base* base = state.claim(path);
    if (record != nullptr)
      drop_tree(state, state.find(parent_of(path))->id, std::string(name_of(path)), *record, steps);
    if (base != nullptr) steps.emplace_back(Release{path});
    if ((record == nullptr || !record->is_directory()) && (base == nullptr || !S_ISDIR(base->version.attributes.mode)))
      continue;
    for (const auto& [directory, claims] : state.all_claims()) {
      if (!stage::is_within(directory, path)) continue;
      for (const auto& [name, inner] : claims) steps.emplace_back(Release{join(directory, name)});
    }
  }
  if (steps.empty()) return;
  // A record that has a node becomes an orphan, whose blob is freed with the node. The others' blobs are freed here.
  std::vector<Blob> unused;
  for (const Step& step : steps) {
    const auto* drop = std::get_if<Drop>(&step);
    if (drop != nullptr && layer_.nodes_.find(drop->id) == nullptr) unused.push_back(state.record(drop->id)->blob);
  }
  layer_.bases_.forget_opened(lock, steps);
  layer_.tree_.commit(lock, steps);
  for (const Blob& blob : unused) layer_.tree_.discard_blob(lock, blob);
  for (const std::string& path : paths) withdraw(lock, path);
}

void Holder::undelete(const std::string& directory, const std::vector<std::string>& paths) {
  LayerLock lock(layer_.mutex_);
  Transaction steps;
  for (const std::string& path : paths) {
    const Base* base = layer_.state_.claim(path);
    const Record* record = layer_.state_.find(path);
    if (base == nullptr) continue;
    if (record != nullptr) {
      // After `rm -r d; mkdir d`, the directory now shows both its own entries and the workspace's.
      if (!record->is_directory() || record->origin || !S_ISDIR(base->version.attributes.mode)) continue;
      Record merged = *record;
      merged.origin = Origin{path, base->version};
      merged.own = 0;
      steps.emplace_back(Put{std::move(merged)});
    }
    steps.emplace_back(Release{path});
  }
  if (steps.empty()) return;
  layer_.tree_.commit(lock, steps);
  lock.unlock();
  forget_tree(directory);
}

}  // namespace stage::layer

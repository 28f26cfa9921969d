#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "layer/layer.h"
#include "store/stage.h"

namespace stage::control {

// The layers of a stage's volumes, each opened when it is first needed. Its owner holds the journals' lock.
// Thread-safe.
class Layers {
 public:
  using ListenerFor = std::function<layer::CacheListener&(store::Volume)>;

  // `quota` is null if there is no limit.
  Layers(store::Stage stage, layer::Quota* quota, ListenerFor listener_for);

  layer::Layer& get(store::Volume volume);
  layer::Mark mark(layer::MarkKind kind, const std::string& label);
  void sync();
  void compact();
  // See Layer::add_nameless_files.
  layer::Transaction nameless_files();
  // See Layer::close.
  void close();

 private:
  std::vector<layer::Layer*> opened();

  const store::Stage stage_;
  layer::Quota* const quota_;
  const ListenerFor listener_for_;
  std::atomic<bool> has_made_checkpoint_ = false;
  std::mutex mutex_;
  std::array<std::unique_ptr<layer::Layer>, 3> layers_;  // guarded by mutex_; by Volume
};

}  // namespace stage::control

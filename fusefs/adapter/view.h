#pragma once

#include <functional>
#include <optional>

#include "fusefs/adapter/announcer.h"
#include "fusefs/adapter/connection.h"
#include "fusefs/adapter/invalidator.h"
#include "fusefs/adapter/operations.h"
#include "fusefs/adapter/questions.h"
#include "fusefs/adapter/workers.h"

namespace stage::fusefs {

// The rules that judge a view's requests, and the objects that count and show them. Each pointer may be null.
struct Oversight {
  const policy::Rules& rules;
  observe::Recorder* recorder = nullptr;
  control::Watchers* watchers = nullptr;
  HomeView* home = nullptr;  // for the view of $HOME
};

// A layer, mounted and being served.
class View {
 public:
  // `invalidator` is the layer's listener. `disconnected` is called from another thread if someone else unmounts it.
  View(layer::Layer& layer, Invalidator& invalidator, const MountSettings& settings, const Oversight& oversight,
       std::function<void()> disconnected);
  // Stops serving. It does not unmount.
  ~View();

  const std::string& mount_point() const { return mount_point_; }
  // Returns once all that has been written through mappings is in the layer.
  void collect_dirty_pages();
  // Drops the cached verdicts of all nodes. Call it after a verb has changed the layer, before requests go on.
  void forget_paths() { operations_.gate().end_era(); }
  Announcer& announcer() { return announcer_; }

 private:
  void serve(char* request, size_t size);

  layer::Layer& layer_;
  Invalidator& invalidator_;
  const std::string mount_point_;
  Questions questions_;
  Operations operations_;
  Connection connection_;
  Announcer announcer_;
  std::optional<Workers> workers_;
};

}  // namespace stage::fusefs

#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "fusefs/adapter/view_caller.h"

namespace stage::layer {
class Layer;
}

namespace stage::fusefs {

class Gate;
class Invalidator;

// Lets programs that watch the view with inotify hear of the changes that did not come through it: a verb's, and the
// user's in the workspace. The kernel raises no event when it is told to forget something, only for a system call. So
// for each of the layer's notices this has a ViewCaller make a call that would have had that effect. Thread-safe.
class Announcer {
 public:
  Announcer(layer::Layer& layer, Invalidator& invalidator, Gate& gate, OwnRequests& requests, std::string mount_point);
  ~Announcer() { stop(); }

  void start();
  // Requests must still be served until this returns.
  void stop();

  // Returns once all that is noticed has been announced, or after a moment if there is much: the rest follows.
  void catch_up();
  // Keeps the server's own calls from making the view busy while `unmount` runs.
  void stay_out_for(const std::function<void()>& unmount);

 private:
  using Lock = std::unique_lock<std::mutex>;

  void wake();
  void run();
  void announce_next(bool is_awaited);
  void raise(const layer::Announcement& announcement, const layer::Announcement::Event& event, bool is_awaited);

  layer::Layer& layer_;
  Invalidator& invalidator_;
  Gate& gate_;
  OwnRequests& requests_;
  const std::string mount_point_;
  std::optional<ViewCaller> caller_;  // only the thread uses it

  std::mutex mutex_;  // a leaf; guards the rest
  std::condition_variable changed_;
  bool stopped_ = false;
  bool has_news_ = false;  // notices may be waiting that no round has counted
  bool in_round_ = false;
  bool in_view_ = false;
  uint32_t waiting_verbs_ = 0;
  uint32_t unmounts_ = 0;
  std::thread thread_;  // started by the first notice
};

}  // namespace stage::fusefs

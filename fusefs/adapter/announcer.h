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
  // Ends the thread. It may be in the middle of a call into the view, so the workers must keep serving until this
  // returns.
  void stop();

  // Waits until every pending notice has been announced, but for 0.3 seconds at most. The rest is announced later.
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
  std::optional<ViewCaller> caller_;  // used only by thread_

  std::mutex mutex_;  // guards the fields below; no other lock is taken under it
  std::condition_variable changed_;
  bool stopped_ = false;
  bool has_news_ = false;  // notices have arrived since the thread last counted them
  bool in_round_ = false;
  bool in_view_ = false;
  uint32_t waiting_verbs_ = 0;
  uint32_t unmounts_ = 0;
  std::thread thread_;  // started by the first notice
};

}  // namespace stage::fusefs

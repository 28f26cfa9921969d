#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "layer/layer_lock.h"
#include "layer/node.h"

// Programs that watch the view with inotify must also hear of changes that did not come through it, such as the user's
// edits and a discard. The layer collects those as notices, and the server then announces each.
namespace stage::layer {

// Says that a name may have changed, and what it led to before. What it leads to now is looked up when the notice is
// announced.
struct Notice {
  Node* directory = nullptr;
  std::string name;

  uint32_t type = 0;                     // S_IFREG or the like; 0 if the name was absent
  std::optional<Attributes> attributes;  // if they are known
  Node* node = nullptr;                  // if the kernel had one
  // If this is set, the three fields above are not known yet: the name showed whatever is at this path of the
  // workspace.
  std::optional<std::string> workspace_path;

  bool is_rewritten = false;  // the bytes differ, whatever size and time may say
};

// The notice for a name that is about to stop leading to this node.
Notice notice_of(Node& directory, std::string_view name, Node& node);

// The notices that wait to be announced, at most one for each name. Each holds a reference to its nodes.
class NoticeQueue {
 public:
  // Notices are dropped until this has been called. `wake` is called, under the lock, when the queue stops being empty.
  void start(const LayerLock& /*lock*/, std::function<void()> wake) { wake_ = std::move(wake); }
  bool is_started(const LayerLock& /*lock*/) const { return wake_ != nullptr; }
  size_t size(const LayerLock& /*lock*/) const { return queue_.size(); }

  void add(const LayerLock& lock, Notice notice);
  // Adds a notice for each name that the kernel knows in a directory whose workspace entries have all been replaced.
  void add_known_names(const LayerLock& lock, Node& directory);
  // Removes the oldest notice, which must exist. It gives up its references, so pin its nodes at once.
  Notice take(const LayerLock& lock);

 private:
  std::function<void()> wake_;
  std::deque<Notice> queue_;
  std::map<std::pair<const Node*, std::string>, Notice*> by_name_;
};

// The events that tell a watcher of a notice, in order.
struct Announcement {
  struct Event {
    enum Kind { touched, written, created, removed };
    Kind kind;
    Node* node;
    uint32_t mode;
  };
  struct Place {
    Node* directory;
    std::string name;
  };

  // The path of the name, as one directory and name for each level from the root down.
  std::vector<Place> way;
  std::vector<Event> events;
  // Each of these nodes has a reference that keeps it alive. The taker gives them back with Layer::forget().
  std::vector<Node*> held;
};

}  // namespace stage::layer

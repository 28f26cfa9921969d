#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "layer/node.h"

// Changes to the view that did not come through it, on their way to the programs that watch it.
namespace stage::layer {

// A name whose meaning may have changed, and what it meant before. What it means now is found when it is announced.
struct Notice {
  Node* directory = nullptr;
  std::string name;

  uint32_t type = 0;                     // S_IFREG or the like; 0 if the name was absent
  std::optional<Attributes> attributes;  // if they are known
  Node* node = nullptr;                  // if the kernel had one
  // In place of those three: the name showed whatever is at this path of the workspace.
  std::optional<std::string> workspace_path;

  bool is_rewritten = false;  // the bytes differ, whatever size and time may say
};

// The notices that wait, at most one for a name. Each holds a reference to its nodes.
struct Notices {
  std::function<void()> wake;
  std::deque<Notice> queue;
  std::map<std::pair<const Node*, std::string>, Notice*> by_name;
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

  // From the root down; the last is the name itself. Each of the others leads, or led, to the directory of the next.
  std::vector<Place> way;
  std::vector<Event> events;
  // The references that keep all of these nodes alive, for the taker to forget.
  std::vector<Node*> held;
};

}  // namespace stage::layer

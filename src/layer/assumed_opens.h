#pragma once

#include <sys/types.h>

#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>

#include "layer/requests.h"

namespace stage::layer {

class Layer;

// Stands in for open and release in a view whose kernel sends neither (--observe light). Any file that the kernel knows
// may then be open or mapped, and the kernel keeps pages and listings until it is told to drop them.
//
// - A file or directory counts as open from a request that needs a handle until it has been idle for a moment.
// - An *anchor* is an O_PATH descriptor on a workspace file that the kernel has looked up. A program that has the file
//   open goes on reading through it when the user replaces or deletes the file.
//
// The functions that take no Lock are thread-safe.
class AssumedOpens {
 public:
  using Lock = std::unique_lock<std::mutex>;

  AssumedOpens(Layer& layer, size_t most_anchors);

  // For the adapter.

  // True for a name whose opens the companion must hear of. The kernel must not cache it, so that each is a lookup.
  bool is_minded(const Node& directory, Name name);
  // Tells the companion that such a name may be about to be opened.
  void before_lookup(Node& directory, Name name);

  // SQLite looks for a journal before each transaction. That stands for its open of the database for writing.
  void before_transaction(Node& database);

  enum class Interest { looked_up, examined, listed };
  struct Prepared {
    bool is_current = true;        // else the workspace has just replaced the file, and its name means another
    bool has_stale_pages = false;  // the kernel must drop them before the reply
  };
  // Before the kernel is given a node's attributes, after which it can open the file unasked. It may amend them.
  Prepared prepare(Node& node, Interest interest, Stat& stat);

  struct Read {
    size_t size = 0;
    bool attributes_changed = false;  // the kernel's are out of date
  };
  Read read(Node& node, std::span<char> buffer, uint64_t offset);
  // Before any other request through a handle.
  enum class Use { reads, writes, appends, truncates };
  void before(Use use, Node& node);
  // The kernel has reached the end of a listing.
  void end_listing(Node& directory);

  // For the layer.

  void open_directory(Lock& lock, Node& directory);
  // Closes what has been idle since the round before. False once nothing is open.
  bool close_idle(Lock& lock);
  void close(Lock& lock, Node& node);
  // After the last request.
  void close_all(Lock& lock);
  // Gives an open node a descriptor from its anchor. False if it has none that leads to its file.
  bool reopen(const Lock& lock, Node& node);
  void drop_anchor(const Lock& lock, Node& node);
  // For a node that is about to be deleted.
  void retire(const Lock& lock, Node& node);
  // Has the listener drop the pages of each file that has some, since any may be mapped. False if there is none.
  bool request_dirty_pages(const Lock& lock);

 private:
  struct Open {
    uint32_t idle_rounds = 0;
    bool is_read_in_part = false;
    std::optional<pid_t> writer;  // the last that the companion was told of
  };

  Open& open_file(const Lock& lock, Node& node, bool writes);
  void stop_writing(const Lock& lock, Node& node);
  bool anchor(Lock& lock, Node& node, Interest interest);
  bool is_minded(const Lock& lock, const Node& directory, Name name) const;

  Layer& layer_;
  const size_t most_anchors_;

  // Guarded by the layer's lock.
  std::unordered_map<Node*, Open> open_;
  std::deque<NodeId> anchored_;  // oldest first; some have lost their anchors
  size_t anchors_ = 0;
};

}  // namespace stage::layer

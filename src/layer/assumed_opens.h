#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <unordered_map>

#include "layer/requests.h"

namespace stage::layer {

class Layer;
class LayerLock;

// Stands in for open and release in a view whose kernel sends neither (--observe light). Any file that the kernel knows
// may then be open or mapped, and the kernel keeps pages and listings until it is told to drop them.
//
// - A file or directory counts as open from a request that needs a handle until it has been idle for a moment.
// - An *anchor* is an O_PATH descriptor on a workspace file that the kernel has looked up. A program that has the file
//   open goes on reading through it when the user replaces or deletes the file.
//
// The functions that take no LayerLock are thread-safe.
class AssumedOpens {
 public:
  AssumedOpens(Layer& layer, size_t most_anchors);

  // The FUSE adapter calls these.

  // True for a name whose opens the companion must hear of, such as .git/index. The kernel must not cache such a name,
  // so that each open of it causes a lookup.
  bool needs_each_lookup(const Node& directory, Name name);
  // Tells the companion that such a name may be about to be opened.
  void before_lookup(Node& directory, Name name);

  // SQLite looks for a journal file before each transaction. We take that lookup for the open of the database for
  // writing, which we do not see.
  void before_transaction(Node& database);

  enum class Interest { looked_up, examined, listed };
  struct Prepared {
    bool is_current = true;  // false if the user has just replaced the file, so that its name must be looked up again
    bool has_stale_pages = false;  // the kernel must drop the file's pages before it gets the reply
  };
  // Call this before the kernel is given a node's attributes, since it can then open the file without asking. It may
  // change `stat`.
  Prepared prepare(Node& node, Interest interest, Stat& stat);

  struct Read {
    size_t size = 0;
    bool attributes_changed = false;  // the attributes that the kernel has cached are out of date
  };
  Read read(Node& node, std::span<char> buffer, uint64_t offset);
  // Call before() ahead of any other request that comes through a handle.
  enum class Use { reads, writes, appends, truncates };
  void before(Use use, Node& node);
  // The kernel has reached the end of a listing.
  void end_listing(Node& directory);

  // The layer calls these, with its lock held.

  void open_directory(LayerLock& lock, Node& directory);
  // Closes what has had no request since the poller's previous round. False once nothing is open.
  bool close_idle(LayerLock& lock);
  void close(LayerLock& lock, Node& node);
  // Call this after the last request.
  void close_all(LayerLock& lock);
  // Call this before a node is deleted.
  void retire(const LayerLock& lock, Node& node);
  // Has the listener drop the pages of each file that has some, since any of them may be mapped. False if there is
  // none.
  bool request_dirty_pages(const LayerLock& lock);

 private:
  struct Open {
    uint32_t idle_rounds = 0;
    uint32_t rounds_as_reader = 0;  // since the last request that may have been a writer's
    bool is_read_in_part = false;
    std::optional<pid_t> writer;  // the last writing thread that the companion was told of
  };

  Open& open_file(const LayerLock& lock, Node& node, bool writes);
  void stop_writing(const LayerLock& lock, Node& node);
  bool anchor(LayerLock& lock, Node& node, Interest interest);
  bool needs_each_lookup(const LayerLock& lock, const Node& directory, Name name) const;

  Layer& layer_;

  // Guarded by the layer's lock.
  std::unordered_map<Node*, Open> open_;
};

}  // namespace stage::layer

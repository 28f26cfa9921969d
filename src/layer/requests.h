#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/data_store.h"
#include "layer/node.h"

// What goes into and comes out of Layer's operations.
namespace stage::layer {

// Is told what the kernel must drop from its caches. It is called with the layer's lock held, and so must only queue
// the work: the kernel may be waiting for a request that needs that lock.
class CacheListener {
 public:
  virtual ~CacheListener() = default;

  virtual void name_changed(const Node& directory, Name name) = 0;
  // The node's attributes have changed. With `content`, so have its pages or its listing.
  virtual void node_changed(const Node& node, bool content) = 0;
};

struct Stat {
  uint64_t inode = 0;
  Attributes attributes;
  // True if the listener will be told of any change that does not come through the view, so that the kernel may cache
  // these attributes without a time limit.
  bool lasting = false;
};

struct Found {
  Node* node = nullptr;  // null if the name is absent
  Stat stat;
  bool name_lasting = false;  // like Stat::lasting, but for the name: whether it exists, and which node it leads to
  bool was_known = false;     // the kernel had the node already
  bool has_other_paths = false;
};

struct Listing {
  struct Entry {
    uint64_t cookie;
    std::string name;
  };
  // A *cookie* is a name's position in a listing. 1 and 2 are left for "." and "..".
  static constexpr uint64_t kFirstCookie = 3;

  uint64_t inode = 0;
  uint64_t parent_inode = 0;
  std::vector<Entry> entries;
};

struct OpenRequest {
  bool reads = false;
  bool writes = false;
  bool truncates = false;
  bool drops_set_id = false;
  // True if this kernel keeps its page cache consistent when a handle bypasses it with direct I/O.
  bool may_bypass_cache = false;
  // Puts a whole small file into the kernel's cache, and says whether that worked.
  std::function<bool(std::string_view bytes)> fill;
};

struct Opened {
  bool writes = false;
  bool bypasses_cache = false;
  bool keeps_cache = false;
  bool attributes_changed = false;  // the attributes that the kernel has cached are out of date
  uint64_t filled = 0;              // how many bytes this open has pushed into the kernel's cache
};

struct NewNode {
  uint32_t mode = 0;  // with the type, before the umask
  uint32_t umask = 0;
  uint32_t uid = 0;
  uint32_t gid = 0;
  uint32_t rdev = 0;
  std::string_view target;
  bool nameless = false;  // O_TMPFILE
};

enum class RenameMode { replace, no_replace, exchange };

// One end of a rename.
struct RenameEnd {
  Node& directory;
  Name name;
  // The paths that the node which leaves this name must go on being known by: see Record::former_paths.
  std::span<const std::string> former_paths;
};

struct AttributeChange {
  std::optional<uint32_t> mode, uid, gid;
  std::optional<uint64_t> size;
  std::optional<Time> atime, mtime;
  bool drops_set_id = false;
};

struct WriteRequest {
  uint64_t offset = 0;
  bool appends = false;
  bool drops_set_id = false;
};

// A file's bytes. They are not freed for as long as this lives.
struct Reading {
  Content content;
  std::shared_ptr<const void> hold;
};

// Whether a file that the user has only just deleted from a directory counts as deleted on its own, or waits in case
// the whole directory follows. See ServerLower.
enum class RecentDeletions { count, wait };

}  // namespace stage::layer

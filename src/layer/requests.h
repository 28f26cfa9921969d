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

// Hears what the kernel must forget. It is called with Layer's lock held, and so may only take note.
class CacheListener {
 public:
  virtual ~CacheListener() = default;

  virtual void name_changed(const Node& directory, Name name) = 0;
  // With `content`, its pages or listing too.
  virtual void node_changed(const Node& node, bool content) = 0;
};

struct Stat {
  uint64_t inode = 0;
  Attributes attributes;
  // The listener will hear of any change that does not come through the view, so it can be cached for long.
  bool lasting = false;
};

struct Found {
  Node* node = nullptr;  // null if the name is absent
  Stat stat;
  bool name_lasting = false;  // as Stat::lasting, for what the name means
  bool was_known = false;     // the kernel had the node already
  bool has_other_paths = false;
};

struct Listing {
  struct Entry {
    uint64_t cookie;
    std::string name;
  };
  static constexpr uint64_t kFirstCookie = 3;  // 1 and 2 are left for "." and ".."

  uint64_t inode = 0;
  uint64_t parent_inode = 0;
  std::vector<Entry> entries;
};

struct OpenRequest {
  bool reads = false;
  bool writes = false;
  bool truncates = false;
  bool drops_set_id = false;
  // The kernel can keep its cache right around handles that bypass it.
  bool may_bypass_cache = false;
  // Puts a whole small file into the kernel's cache, and says whether that worked.
  std::function<bool(std::string_view bytes)> fill;
};

struct Opened {
  bool writes = false;
  bool bypasses_cache = false;
  bool keeps_cache = false;
  bool attributes_changed = false;  // the kernel's are out of date
  uint64_t filled = 0;              // bytes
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
  // For the node that leaves this name to remember: see Record::former_paths.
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

// A file's bytes, for as long as this lives.
struct Reading {
  Content content;
  std::shared_ptr<const void> hold;
};

}  // namespace stage::layer

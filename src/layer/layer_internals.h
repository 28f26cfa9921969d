#pragma once

#include "base/error.h"
#include "layer/layer.h"

// For Layer's own files.
namespace stage::layer {

constexpr uint64_t kBlockSize = 4096;

// Keeps a node alive while the lock is dropped. It must go while the lock is held.
class Layer::Pin {
 public:
  Pin(Layer& layer, Node* node) : layer_(layer), node_(node) {
    if (node_ != nullptr) ++node_->references;
  }
  Pin(Pin&& other) noexcept : layer_(other.layer_), node_(std::exchange(other.node_, nullptr)) {}
  ~Pin() {
    if (node_ != nullptr) layer_.nodes_.release(*node_);
  }

  explicit operator bool() const { return node_ != nullptr; }
  Node* get() const { return node_; }
  Node& operator*() const { return *node_; }
  Node* operator->() const { return node_; }

 private:
  Layer& layer_;
  Node* node_;
};

// The right to change a file's bytes, which one thread has at a time. It must go while the lock is held.
class Layer::Changing {
 public:
  Changing(Layer& layer, Lock& lock, Node& node) : layer_(layer), node_(node) {
    layer.changed_.wait(lock, [&] { return !node.changing && !node.filling && !layer.paused_; });
    node.changing = true;
  }
  Changing(const Changing&) = delete;
  ~Changing() {
    node_.changing = false;
    layer_.changed_.notify_all();
  }

 private:
  Layer& layer_;
  Node& node_;
};

struct Layer::Source {
  Content content;
  std::optional<Version> version;  // if the bytes are borrowed
};

struct Layer::Replacement {
  Blob blob;
  std::shared_ptr<LargeFile> file;  // unless it is packed
  uint64_t blocks = 0;
  bool modifies = false;  // it is more than a copy
  // The old bytes, if they are at hand.
  std::optional<std::string> old_bytes;
};

// Runs `work` without the lock. The lock is held again afterwards, also if it throws, and no pause is under way.
template <typename Work>
auto Layer::unlocked(Lock& lock, Work work) {
  struct Relock {
    Layer& layer;
    Lock& lock;
    ~Relock() { layer.reenter(lock); }
  };
  lock.unlock();
  const Relock relock{*this, lock};
  return work();
}

inline uint64_t blocks_for(uint64_t size) {
  return (size + kBlockSize - 1) / kBlockSize * (kBlockSize / S_BLKSIZE);
}

inline Version version_of(const Record& record) {
  return {record.origin ? record.origin->version.identity : Identity{}, record.attributes};
}

// The kernel takes ESTALE as its cue to look the name up again. Otherwise a change would go to a file without a name.
inline void require_current(const Node& node) {
  if (node.superseded && !node.named) throw Errno(ESTALE);
}

inline bool is_borrowed_link(const Record& record) {
  return record.borrows() && record.is_workspace_link();
}

// For a name that is about to change.
inline Notice notice_of(Node& directory, std::string_view name, Node& node) {
  return {&directory, std::string(name), node.attributes().mode & S_IFMT, node.attributes(), &node};
}

uint64_t cookie_of(Name name);

// What a move to another pinned base changes in the directories that have nodes.
struct Layer::BaseSwitch {
  struct Changed {
    Notice notice;
    bool was_staged = false;
  };

  std::shared_ptr<const PinnedBase> next;  // null if the base stays
  std::vector<Changed> names;
  std::vector<Pin> pins;  // on the nodes of the notices
};

}  // namespace stage::layer

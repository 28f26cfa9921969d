#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "data/workspace.h"
#include "layer/children.h"
#include "state/record.h"

// The nodes that the kernel knows. The layer's lock guards every field but Node::label. docs/architecture.md says how
// long a node lives.
//
// A node's flags are grouped into parts. Anyone may read a part, but only its one friend class can change it.
namespace stage::layer {

class LargeFile;
struct Node;

// What a node needs only if it is a directory.
class Directory {
 public:
  // The path of the workspace directory whose entries show here. A directory that only the stage has, has none.
  const std::optional<std::string>& source() const { return source_; }
  bool is_watched() const { return watch_ >= 0; }
  // True if no change to its workspace entries can go unnoticed.
  bool is_tracked() const { return is_watched() || !source_; }

  Children children;
  // How many more subdirectories it has than its source, for its link count. They are counted when first needed.
  std::optional<int64_t> extra_subdirectories;
  // While it is open: its names by cookie (see Listing). Some of them may have been removed since.
  std::optional<std::map<uint64_t, std::string>> listing;
  uint32_t openers = 0;

 private:
  friend class Freshness;
  static constexpr int kNotTried = -1;
  static constexpr int kUnwatchable = -2;

  int watch_ = kNotTried;  // one of those two, or an inotify watch on the source
  std::optional<std::string> source_;
};

// The fields that few nodes need. Keeping them apart keeps every other node small.
class NodeExtras {
 public:
  bool has_orphan() const { return orphan_.has_value(); }

  // For a hard link: its names in Directory::children beside Node::name.
  std::vector<std::pair<Node*, std::string>> other_names;

 private:
  friend class StagedTree;

  std::optional<Record> orphan_;  // see Node::is_orphan()
};

// The FUSE adapter keeps a node's policy verdict and counters here. The layer never reads them.
struct Label {
  std::atomic<void*> counters = nullptr;
  std::atomic<const void*> position = nullptr;
  std::atomic<const void*> verdict = nullptr;
  std::atomic<uint64_t> era = 0;
};

// What the stage holds for a node.
class RecordPart {
 public:
  // Its record in the State, or its own if it is an orphan. Null for a workspace entry that the stage has not touched.
  const Record* record() const { return record_; }
  // True if its bytes or entries, and the attributes that the stage has not set, are read from the workspace.
  bool borrows() const { return record_ == nullptr || record_->borrows(); }
  // True once its last name has been removed in the view.
  bool is_removed() const { return is_removed_; }

 private:
  friend class StagedTree;

  const Record* record_ = nullptr;
  bool is_removed_ = false;
};

// Whether a node's name still leads to it.
class NamePart {
 public:
  // True if its parent's `children` lead to it.
  bool is_named() const { return is_named_; }
  // True if something outside the view has given its name to another file, which the kernel may not have heard yet.
  bool is_superseded() const { return is_superseded_; }

 private:
  friend class NodeTable;

  bool is_named_ : 1 = false;
  bool is_superseded_ : 1 = false;
};

// Whether what a node knows of the workspace is up to date.
class FreshnessPart {
 public:
  // True if Node::version is right, and we will hear if that changes.
  bool is_fresh() const { return is_fresh_; }
  // Changes whenever something outside the view changes the node. See Freshness::read_workspace().
  uint32_t generation() const { return generation_; }
  // Makes the next use of a borrowing node look at the workspace again. That is always safe, so anyone may ask for it.
  void mark_stale() { is_fresh_ = false; }

 private:
  friend class Freshness;

  uint32_t generation_ : 30 = 0;
  bool is_fresh_ : 1 = false;
  bool lacks_xattrs_ : 1 = false;  // the workspace's file is known to have none
};

// Who has a node open, and what the kernel has cached of its contents.
class FilePart {
 public:
  bool is_open() const { return open_ != nullptr; }
  uint32_t openers() const { return open_ ? open_->openers : 0; }
  bool has_writers() const { return open_ && open_->writers > 0; }
  // The workspace file that an open node borrows from. Null if its bytes were never needed, or descriptors are short.
  SharedFd descriptor() const { return open_ ? open_->fd : nullptr; }
  // True if an open file's size was changed from outside the view, so that the kernel's offset for an append is wrong.
  bool has_unexpected_size() const { return open_ && open_->has_unexpected_size; }
  // See AssumedOpens.
  bool has_anchor() const { return static_cast<bool>(anchor_); }

  // True if whatever pages or listing the kernel has cached for it are right.
  bool is_cached() const { return is_cached_; }
  // True if all of its bytes have been pushed into the kernel's cache, which is called *filling* it.
  bool is_filled() const { return is_filled_; }
  // True if Bases has noted that the stage has opened this version of the workspace's file.
  bool is_noted_as_opened() const { return is_noted_as_opened_; }

  // True while an OpenFiles::Changing, Writing or Filling exists for it.
  bool is_changing() const { return is_changing_; }
  bool is_writing() const { return is_writing_; }
  bool is_filling() const { return is_filling_; }

 private:
  friend class OpenFiles;

  struct Open {
    uint32_t openers = 0;
    uint32_t writers = 0;
    uint32_t direct_writers = 0;  // those of the writers that bypass the kernel's page cache
    SharedFd fd;
    // Its own bytes, unless they are packed or were never needed. It is valid only while it has the record's blob.
    std::shared_ptr<LargeFile> large;
    bool has_unexpected_size = false;
  };

  std::unique_ptr<Open> open_;
  Fd anchor_;
  bool is_cached_ : 1 = false;
  bool is_filled_ : 1 = false;
  bool is_noted_as_opened_ : 1 = false;
  bool is_changing_ : 1 = false;
  bool is_writing_ : 1 = false;
  bool is_filling_ : 1 = false;
  // The last two are for a view without opens, in which the kernel may have any file open without our knowing.
  bool was_resized_ : 1 = false;      // from outside the view; it becomes Open::has_unexpected_size
  bool has_stale_pages_ : 1 = false;  // the workspace's file has changed, and the kernel may not have heard yet
};

// There is one of these for each file that the kernel knows, so its size counts. In this order, the parts fill each
// other's padding.
struct Node : RecordPart, NamePart, FreshnessPart, FilePart {
  NodeId id = 0;
  // The inode number that the view shows. It equals `id`, unless an apply or the like has given the node a new id.
  uint64_t inode = 0;
  // The identity of the workspace inode behind it, if there is one, and the attributes that the view shows.
  Version version;

  // The last name that it was given or was looked up by.
  Node* parent = nullptr;
  std::string name;

  // Counts the kernel's lookups, each Pin, and each node that has this one as a parent.
  uint64_t references = 0;

  std::unique_ptr<Directory> directory;
  std::unique_ptr<NodeExtras> extras;
  Label label;

  Attributes& attributes() { return version.attributes; }
  const Attributes& attributes() const { return version.attributes; }
  bool is_file() const { return S_ISREG(attributes().mode); }
  // An *orphan* has lost its last name, but may still be open. Its record lives in the node, and is in no journal.
  bool is_orphan() const { return extras && extras->has_orphan(); }
  // True if the state's entries under this node's id belong to this directory.
  bool has_entries() const { return parent == nullptr || (record() != nullptr && !is_removed()); }
  // True if its bytes are being changed, or it is open for writing.
  bool is_being_written() const { return is_changing() || has_writers(); }
  NodeExtras& make_extras() { return extras ? *extras : *(extras = std::make_unique<NodeExtras>()); }
};

}  // namespace stage::layer

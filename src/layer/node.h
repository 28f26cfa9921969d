#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/workspace.h"
#include "state/record.h"

// The nodes that the kernel knows. Layer's lock guards every field but Node::label. docs/architecture.md says how long
// a node lives.
namespace stage::layer {

class LargeFile;
struct Node;

struct Directory {
  static constexpr int kNotTried = -1;
  static constexpr int kUnwatchable = -2;

  // The names that the kernel has been told of. Null for a name that it knows to be absent.
  StringMap<Node*> children;
  // The workspace directory whose entries show here.
  std::optional<std::string> source;
  int watch = kNotTried;  // else an inotify descriptor on the source
  // Subdirectories beyond those of the source; counted when first needed.
  std::optional<int64_t> extra_subdirectories;

  // While it is open: its names by cookie, some of which may have gone since.
  std::optional<std::map<uint64_t, std::string>> listing;
  uint32_t openers = 0;

  // A change to its workspace entries cannot go unnoticed.
  bool is_tracked() const { return watch >= 0 || !source; }
};

struct OpenFile {
  uint32_t openers = 0;
  uint32_t writers = 0;
  uint32_t direct_writers = 0;  // those that go around the kernel's page cache
  // The file that it borrows from, unless the bytes were never needed or descriptors are short.
  SharedFd fd;
  // Its own bytes, unless they are packed or were never needed. It counts only while it has the record's blob.
  std::shared_ptr<LargeFile> large;
  // The workspace changed the size under the kernel, whose offset for an append may now be wrong.
  bool size_surprised = false;
};

// What few nodes need.
struct NodeExtras {
  // The record of a file that has no name left. It is in no journal.
  std::optional<Record> orphan;
  // Its further names in Directory::children.
  std::vector<std::pair<Node*, std::string>> other_names;
};

// The adapter's notes. The layer never reads them.
struct Label {
  std::atomic<void*> counters = nullptr;
  std::atomic<const void*> position = nullptr;
  std::atomic<const void*> verdict = nullptr;
  std::atomic<uint64_t> era = 0;
};

struct Node {
  NodeId id = 0;
  // The inode number that the view shows. It differs from `id` only once an apply or the like has changed that.
  uint64_t inode = 0;
  // The identity of the workspace inode behind it, if any, and the attributes that the view shows.
  Version version;
  // Into the State, or the orphan. Null for a workspace entry that the stage has not touched.
  const Record* record = nullptr;

  // The last name that it had or was looked up by.
  Node* parent = nullptr;
  std::string name;

  uint64_t references = 0;  // the kernel's lookups, our pins, and the nodes that name this one as a parent
  // Rises with each change from outside the view, so that work done without the lock can tell that it is out of date.
  uint32_t generation = 0;

  bool named : 1 = false;    // the parent's `children` lead here
  bool removed : 1 = false;  // its last name was removed in the view
  bool fresh : 1 = false;    // `version` is right, and we will hear if that changes
  bool cached : 1 = false;   // whatever pages or listing the kernel holds are right
  bool filled : 1 = false;   // the kernel has been given all the bytes
  bool noted : 1 = false;    // this version is in the record of what was opened
  bool lacks_xattrs : 1 = false;
  bool changing : 1 = false;  // a thread is changing its bytes
  bool writing : 1 = false;   // and is at it now, without the lock
  bool filling : 1 = false;   // a thread is giving its bytes to the kernel
  // Its name has been given another meaning from outside the view, which the kernel may not have heard yet.
  bool superseded : 1 = false;
  // These two, and the anchor, are for AssumedOpens.
  bool was_resized : 1 = false;      // from outside the view: see OpenFile::size_surprised
  bool has_stale_pages : 1 = false;  // a look found it changed, which the kernel may not have heard yet
  Fd anchor;

  std::unique_ptr<Directory> directory;
  std::unique_ptr<OpenFile> file;
  std::unique_ptr<NodeExtras> extras;
  Label label;

  Attributes& attributes() { return version.attributes; }
  const Attributes& attributes() const { return version.attributes; }
  bool is_file() const { return S_ISREG(attributes().mode); }
  bool is_orphan() const { return extras && extras->orphan; }
  // Its bytes, entries or live attributes are the workspace's.
  bool borrows() const { return record == nullptr || record->borrows(); }
  // The state's entries under its id are this directory's.
  bool has_entries() const { return parent == nullptr || (record != nullptr && !removed); }
  NodeExtras& make_extras() { return extras ? *extras : *(extras = std::make_unique<NodeExtras>()); }
};

}  // namespace stage::layer

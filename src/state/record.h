#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/hash.h"

// What a stage stores about one file. Plain values: see state.h for how they form a tree.
namespace stage::layer {

// A node's id is also the inode number that the view shows for it.
using NodeId = uint64_t;
// The root has this id whatever its inode number.
constexpr NodeId kRootId = 1;

// Which workspace inode. ext4 reuses numbers at once and submounts repeat them.
struct Identity {
  uint64_t inode = 0;
  uint64_t birth = 0;   // in nanoseconds; 0 where the file system keeps none
  uint32_t device = 0;  // 0 for the workspace's own, whose number may change with a reboot
  bool operator==(const Identity&) const = default;
};

struct Attributes {
  uint64_t size = 0;
  uint64_t blocks = 0;
  Time atime, mtime, ctime;
  uint32_t mode = 0;  // with the file type
  uint32_t uid = 0;
  uint32_t gid = 0;
  uint32_t links = 0;
  uint32_t rdev = 0;
  bool operator==(const Attributes&) const = default;
};

// A workspace entry at one moment.
struct Version {
  Identity identity;
  Attributes attributes;

  // True if nothing has happened to the entry in between. False does not prove that its bytes differ.
  bool untouched_in(const Version& later) const {
    return identity == later.identity && attributes.ctime == later.attributes.ctime &&
           attributes.mtime == later.attributes.mtime && attributes.size == later.attributes.size;
  }
  bool operator==(const Version&) const = default;
};

// Bytes in the data store: a stretch of their area's pack, or a version of a numbered file (data/file_map.h).
struct Blob {
  uint32_t area = 0;    // 0 for no bytes at all
  uint32_t file = 0;    // 0 for the pack
  uint64_t offset = 0;  // in the pack; of a file, how much of its map makes this version
  uint64_t size = 0;
  // State::epoch() when its stretch or file was begun. After the next mark it is frozen, and freed only by gc.
  uint32_t epoch = 0;
  // False for what format 1 stored: that has no checksum, and its files are plain ones without a map.
  bool is_checked = false;
  uint64_t checksum = 0;  // of the packed bytes, or of the map

  bool is_packed() const { return area != 0 && file == 0; }
  bool is_file() const { return file != 0; }
  bool has_map() const { return is_file() && is_checked; }
  bool operator==(const Blob&) const = default;
};

// Sorted by name.
using Xattrs = std::vector<std::pair<std::string, std::string>>;

// The workspace entry that a node came from, as it was then.
struct Origin {
  std::string path;
  Version version;
  bool operator==(const Origin&) const = default;
};

// The attributes that the stage has set on a node with an origin. While it borrows, the others are the origin's and
// stay live; once it has its own content, its record holds everything.
enum Own : uint8_t {
  kOwnMode = 1,
  kOwnOwner = 2,
  kOwnAtime = 4,
  kOwnMtime = 8,  // set outright, not as a side effect of a change to a directory's entries
  kOwnXattrs = 16,
  kOwnContent = 32,  // a file's bytes are its blob; a directory shows no workspace entries
  kOwnAll = 63,
  // It stays staged even while it equals the workspace's entry: a directory that both sides made, or one of git's
  // files that belongs with a changed one.
  kHeld = 64,
  // Of a hard link: its other names in the workspace have been looked for, and those that were found have entries.
  kNamesKnown = 128,
};

struct Record {
  NodeId id = 0;
  // For a directory, `links` and `size` mean nothing. For a file, `links` also counts names that are not staged.
  Attributes attributes;
  uint8_t own = kOwnAll;
  // The blob's file is being written without a frame for each write, so its map may hold later versions.
  bool growing = false;
  Blob blob;
  std::optional<Origin> origin;
  std::string target;  // of a symlink
  Xattrs xattrs;       // if kOwnXattrs
  // Earlier paths in the view that a rule applied to, so that moving does not shake the rule off.
  std::vector<std::string> former_paths;

  bool is_directory() const { return S_ISDIR(attributes.mode); }
  bool is_file() const { return S_ISREG(attributes.mode); }
  bool owns(Own part) const { return (own & part) != 0; }
  // Its bytes, or its entries, are still its origin's.
  bool borrows() const { return origin && !owns(kOwnContent); }
  bool operator==(const Record&) const = default;
};

// What the stage knew of a workspace entry when it changed, replaced, moved or deleted it.
struct Base {
  Version version;
  // Of a file's bytes or a symlink's target. Missing for a file above kLargestText, an unreadable one, one that was
  // only moved or chmodded, and one deleted too lately for the server to have read it.
  std::optional<Digest> digest;
  // The old bytes of a text file or git index that was changed or replaced, or of a deleted git ref.
  std::optional<Blob> text;
  // The user saved between the stage's last read and its write: a conflict that no merge may settle.
  bool overtaken = false;
  // The stage had opened an older version too.
  bool saw_older = false;
  bool operator==(const Base&) const = default;
};

enum class MarkKind : uint8_t {
  checkpoint,  // asked for by the user or a hook
  run,         // the end of a run
  internal,    // held by apply, discard, restore or undo; not listed
};

// A moment in the journal that compaction keeps.
struct Mark {
  uint32_t id = 0;  // rises, and is the same in each volume of a stage
  MarkKind kind = MarkKind::checkpoint;
  Time time;
  std::string label;
  bool operator==(const Mark&) const = default;
};

}  // namespace stage::layer

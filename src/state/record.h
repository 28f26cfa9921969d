#pragma once

#include <sys/stat.h>

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/hash.h"

// What a stage stores about one file. These are plain values; state.h says how they form a tree.
namespace stage::layer {

// A node's id is also the inode number that the view shows for it.
using NodeId = uint64_t;
// The root has this id whatever its inode number.
constexpr NodeId kRootId = 1;

// Identifies a workspace inode. The number alone is not enough: ext4 gives a freed number to the next new file, and a
// file system mounted inside the workspace has numbers of its own.
struct Identity {
  uint64_t inode = 0;
  uint64_t birth = 0;   // in nanoseconds; 0 where the file system keeps none
  uint32_t device = 0;  // 0 for the workspace's own file system, whose device number may change with a reboot
  auto operator<=>(const Identity&) const = default;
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

inline bool same_type(const Attributes& one, const Attributes& other) {
  return (one.mode & S_IFMT) == (other.mode & S_IFMT);
}

// What stat() said about a workspace entry at one moment.
struct Version {
  Identity identity;
  Attributes attributes;

  // True if nothing has happened to the entry between this version and `later`. False does not prove that its bytes
  // differ: a chmod or a new hard link also moves the ctime.
  bool untouched_in(const Version& later) const {
    return identity == later.identity && attributes.ctime == later.attributes.ctime &&
           attributes.mtime == later.attributes.mtime && attributes.size == later.attributes.size;
  }
  bool operator==(const Version&) const = default;
};

// Says where a file's bytes are in the data store. Each writer has a directory there, its *area*. Small files are byte
// ranges of one file in the area, the *pack*. A larger file has a numbered data file and a map (data/file_map.h).
struct Blob {
  uint32_t area = 0;    // 0 for an empty file, which is stored nowhere
  uint32_t file = 0;    // the number of the data file, or 0 for the pack
  uint64_t offset = 0;  // where the bytes start in the pack; for a data file, the length of its map at this version
  uint64_t size = 0;
  // State::epoch() when the blob was begun. The next mark *freezes* the blob: a checkpoint may then refer to it, so it
  // is never changed again, and only gc frees it.
  uint32_t epoch = 0;
  // False for a blob that journal format 1 stored. Such a blob has no checksum, and its data file has no map.
  bool is_checked = false;
  uint64_t checksum = 0;  // of the packed bytes, or of the map

  bool is_packed() const { return area != 0 && file == 0; }
  bool is_file() const { return file != 0; }
  bool has_map() const { return is_file() && is_checked; }
  bool operator==(const Blob&) const = default;
};

// Extended attributes as pairs of name and value, sorted by name.
using Xattrs = std::vector<std::pair<std::string, std::string>>;

// The workspace entry that a node came from, as it was then.
struct Origin {
  std::string path;
  Version version;
  bool operator==(const Origin&) const = default;
};

// The bits of Record::own, which say what the stage has set on a file that came from the workspace. While the record
// borrows, every other attribute follows the workspace's file. With kOwnContent, the record holds all attributes.
enum Own : uint8_t {
  kOwnMode = 1,
  kOwnOwner = 2,
  kOwnAtime = 4,
  kOwnMtime = 8,  // set outright, not as a side effect of a change to a directory's entries
  kOwnXattrs = 16,
  kOwnContent = 32,  // a file's bytes are its blob; a directory shows no workspace entries
  kOwnAll = 63,
  // The record stays staged even while it equals the workspace's entry. This is for a directory that both sides made,
  // and for a file that only makes sense together with a changed one, such as git's index with HEAD.
  kHeld = 64,
  // For a hard link: its other names in the workspace have been searched for, and those that were found have entries.
  // For a moved directory: each child of its origin has an entry (see expansion.h).
  kNamesKnown = 128,
};

struct Record {
  NodeId id = 0;
  // For a directory, `links` and `size` mean nothing. For a file, `links` also counts names that are not staged.
  Attributes attributes;
  uint8_t own = kOwnAll;
  // The file is being written, and the journal does not get a frame for each write. So the blob's map may hold later
  // versions than `blob` names.
  bool growing = false;
  Blob blob;
  std::optional<Origin> origin;
  std::string target;  // of a symlink
  Xattrs xattrs;       // if kOwnXattrs
  // Earlier paths of this file to which a policy rule applied. After `mv .env x`, the rule for .env still covers x.
  std::vector<std::string> former_paths;

  bool is_directory() const { return S_ISDIR(attributes.mode); }
  bool is_file() const { return S_ISREG(attributes.mode); }
  bool owns(Own part) const { return (own & part) != 0; }
  // True if the file's bytes, or the directory's entries, are still read from its origin in the workspace, as after a
  // mere `mv` or `chmod`.
  bool borrows() const { return origin && !owns(kOwnContent); }
  // True if it came from a workspace file that had several hard links.
  bool is_workspace_link() const { return origin && !is_directory() && origin->version.attributes.links > 1; }
  bool operator==(const Record&) const = default;
};

// True if the record came from this workspace inode.
inline bool comes_from(const Record& record, const Version& version) {
  return record.origin && record.origin->version.identity == version.identity;
}

// What the stage knew of a workspace entry when it changed, replaced, moved or deleted it. An apply compares this with
// the workspace to find conflicts, and uses it as the base of a three-way merge.
struct Base {
  Version version;
  // The digest of the file's bytes or of the symlink's target. It is missing for a file that is larger than
  // kLargestText or unreadable, that was only moved or chmodded, or that was deleted too recently for the server to
  // have read it.
  std::optional<Digest> digest;
  // The old bytes of a text file or git index that was changed or replaced, or of a deleted git ref.
  std::optional<Blob> text;
  // The stage read the file, the user saved a new version, and the stage then wrote the file without reading it again.
  // Its text lacks the user's edit although this base has it, so a merge would silently revert that edit. An apply must
  // report a conflict instead.
  bool has_unseen_edit = false;
  // The stage had also opened an older version of the file, so what it wrote may rest on that one.
  bool saw_older = false;
  bool operator==(const Base&) const = default;
};

enum class MarkKind : uint8_t {
  checkpoint,  // asked for by the user or a hook
  run,         // the end of a run
  internal,    // made by apply, discard, restore or undo for their own use; `stage log` does not list it
};

// A point in the journal whose state can be read again later, such as a checkpoint. Compaction keeps those states.
struct Mark {
  uint32_t id = 0;  // larger for each new mark, and the same in each volume of a stage
  MarkKind kind = MarkKind::checkpoint;
  Time time;
  std::string label;
  bool operator==(const Mark&) const = default;
};

}  // namespace stage::layer

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "stager/pack/format/lines.h"
#include "stager/pack/format/refusal.h"

// What a pack says of a stage's files and commits. docs/packs.md has the format.
namespace stage::pack {

constexpr std::string_view kViewsMember = "views.jsonl";
// The layer over $HOME, in the same format, with one base and one view.
constexpr std::string_view kHomeMember = "home.jsonl";

enum class Type { none, file, directory, symlink };
// Returns the type in a file's mode; Type::none for a fifo, a socket or a device.
Type type_of(uint32_t mode);

// What a view shows at a path at which it differs from its base.
struct Entry {
  Type type = Type::none;
  std::optional<uint32_t> mode;  // permissions; nullopt if they are the base's
  std::string sha256;            // for a file; empty if its bytes are the base's
  std::string target;            // for a symlink
  std::string from;              // the path in the base that it was moved from
  std::string link;              // for a hard link's further names, the first name
  std::vector<std::pair<std::string, std::string>> xattrs;
  bool is_ignored = false;
  bool has_unseen_edit = false;  // the sender saved the file between the stage's read and its write

  bool operator==(const Entry&) const = default;
};

// What the sender's base has at a path where it differs from the base's commit.
struct BaseEntry {
  Type type = Type::none;
  uint32_t mode = 0;
  // A file has `sha256` and a symlink has `target`, unless the sender no longer had the old contents. Then `xxh128` may
  // still have their digest.
  std::string sha256;
  std::string target;
  std::string xxh128;

  bool is_known() const { return type == Type::none || type == Type::directory || !sha256.empty() || !target.empty(); }
  bool operator==(const BaseEntry&) const = default;
};

struct Indexed {
  uint32_t mode = 0;  // git's mode; 0 for a path that was removed
  std::string id;
  bool operator==(const Indexed&) const = default;
};

struct GitState {
  std::string branch;                       // "refs/heads/main"; empty if HEAD is detached
  std::string head;                         // empty if the branch is unborn
  std::map<std::string, std::string> refs;  // the other branches and tags that the stage has made or moved
  std::vector<std::string> stashes;         // oldest first
  std::map<std::string, Indexed> index;     // the index entries that differ from HEAD

  // Returns the ids of all objects that the state names.
  std::vector<std::string> tips() const;
  bool operator==(const GitState&) const = default;
};

struct Checkpoint {
  uint32_t id = 0;
  bool ends_run = false;
  int64_t time_ms = 0;
  std::string label;
};

using Entries = std::map<std::string, Entry, std::less<>>;

// Counts the changes as a user would: a move is one, and directories and LFS objects are none.
size_t count_changes(const Entries& entries);

// The stage at one checkpoint or now, stored as its difference from the previous view on the same base.
struct View {
  std::optional<Checkpoint> checkpoint;               // nullopt for the last view, which is the present
  std::map<std::string, std::optional<Entry>> edits;  // nullopt for a path that shows the base again
  std::optional<GitState> git;

  void apply_to(Entries& entries) const;
};

struct Base {
  std::string commit;  // empty outside a repository, and on an unborn branch
  std::string branch;  // the branch that was checked out, such as "refs/heads/main"
  bool has_made_branch = false;
  std::map<std::string, BaseEntry> entries;
  std::vector<View> views;
};

// The bases of a pack, oldest first. The last view of the last base is the present.
using Bases = std::vector<Base>;

// True for the path of an LFS object, under ".git/lfs/objects".
bool is_lfs_path(std::string_view path);
// True if a pack may carry the path as a file. Of paths with a ".git" in them, only the top's LFS objects, hooks and
// info/exclude may.
bool may_travel(std::string_view path);
// True if a symlink at `path` may lead out of the workspace.
bool leads_out(std::string_view path, std::string_view target);
[[noreturn]] void refuse_link(std::string_view path, std::string_view target);

std::string encode_views(const Bases& bases);
// `id_digits` is the length of git's object ids.
Bases decode_views(const Source& source, size_t id_digits, const Limits& limits);
// Refuses views that no real stage could have had: a file with entries in it, two moves of one path, and the like.
void require_sound(const Bases& bases, const Limits& limits);

}  // namespace stage::pack

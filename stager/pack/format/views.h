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
// In the same form, with one base and one view.
constexpr std::string_view kHomeMember = "home.jsonl";

enum class Type { none, file, directory, symlink };
// Of a file's mode. None for a fifo, a socket or a device too.
Type type_of(uint32_t mode);

// What a view shows at a path at which it differs from its base.
struct Entry {
  Type type = Type::none;
  std::optional<uint32_t> mode;  // permissions; nothing for those that the base has
  std::string sha256;            // of a file; empty for the bytes that the base has
  std::string target;            // of a symlink
  std::string from;              // the path of the base that it was moved from
  std::string link;              // of a hard link's later names: the first one
  std::vector<std::pair<std::string, std::string>> xattrs;
  bool is_ignored = false;
  bool is_overtaken = false;  // as layer::Base::overtaken

  bool operator==(const Entry&) const = default;
};

// What a base has at a path, where that is not what its commit has.
struct BaseEntry {
  Type type = Type::none;
  uint32_t mode = 0;
  // A file has `sha256`, and a symlink `target`, unless the sender no longer had them. It may then have the digest.
  std::string sha256;
  std::string target;
  std::string xxh128;

  bool is_known() const { return type == Type::none || type == Type::directory || !sha256.empty() || !target.empty(); }
  bool operator==(const BaseEntry&) const = default;
};

struct Indexed {
  uint32_t mode = 0;  // git's; 0 for a path that was removed
  std::string id;
  bool operator==(const Indexed&) const = default;
};

struct GitState {
  std::string branch;                       // "refs/heads/main"; empty if HEAD is detached
  std::string head;                         // empty if the branch is unborn
  std::map<std::string, std::string> refs;  // the other branches and tags that the stage has made or moved
  std::vector<std::string> stashes;         // oldest first
  std::map<std::string, Indexed> index;     // where it differs from HEAD

  // The objects that it names.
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

// As users count them: a move once, and neither directories nor LFS objects.
size_t count_changes(const Entries& entries);

// The stage at one moment, as it differs from the view before it on the same base.
struct View {
  std::optional<Checkpoint> checkpoint;               // the last view has none
  std::map<std::string, std::optional<Entry>> edits;  // nothing for a path that shows the base again
  std::optional<GitState> git;

  void apply_to(Entries& entries) const;
};

struct Base {
  std::string commit;  // empty outside a repository, and on an unborn branch
  std::string branch;  // that was checked out, as "refs/heads/main"
  bool has_made_branch = false;
  std::map<std::string, BaseEntry> entries;
  std::vector<View> views;
};

// Oldest first. The last view of the last one is the present.
using Bases = std::vector<Base>;

// Which files of a git directory travel as they are, by their paths under ".git".
bool is_lfs_path(std::string_view path);
// False for any other path that has a ".git" in it.
bool may_travel(std::string_view path);
// True if a symlink at `path` may lead out of the workspace.
bool leads_out(std::string_view path, std::string_view target);
[[noreturn]] void refuse_link(std::string_view path, std::string_view target);

std::string encode_views(const Bases& bases);
// `id_digits` is the length of git's object ids.
Bases decode_views(const Source& source, size_t id_digits, const Limits& limits);
// Refuses what no stage could have been: a file with entries in it, two moves of one path, and the like.
void require_sound(const Bases& bases, const Limits& limits);

}  // namespace stage::pack

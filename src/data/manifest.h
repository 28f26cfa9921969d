#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.h"
#include "state/record.h"

// The stored list of what a pinned base shows. docs/branches.md has the format.
namespace stage::layer {

// The numbers are part of the format.
enum class BaseKind : uint8_t { commit = 0, snapshot = 1 };
enum class ByteSource : uint8_t { none = 0, git_blob = 1, stored = 2 };

struct PinnedEntry {
  Version version;  // as the view shows it
  // The workspace's file has this entry's bytes for as long as its stamp_of() equals this. 0 if that file must never be
  // used.
  uint64_t stamp = 0;
  ByteSource source = ByteSource::none;
  // For a git blob, an index into BaseInfo::repositories. For a stored file, the id of the base that stores it.
  uint32_t holder = 0;
  std::string object;  // the id of a tracked file's blob, in hexadecimal
  std::string target;  // of a symlink
  Xattrs xattrs;       // empty for a git blob, which shows those of the workspace's file while that has the same bytes
  std::string moved_from;  // the old path if an apply renamed the file here, so that an undo can stage the rename again

  std::optional<Digest> fingerprint;  // for a stored file that was copied; git checks its own objects

  bool is_directory() const { return S_ISDIR(version.attributes.mode); }
  bool is_file() const { return S_ISREG(version.attributes.mode); }
  bool operator==(const PinnedEntry&) const = default;
};

// A work tree and its git directory, both pinned.
struct PinnedRepository {
  std::string work_tree;
  bool is_in_git_volume = false;
  std::string directory;  // the one with the objects
  std::string checkout;   // within that: "", or "worktrees/NAME"
  bool uses_sha256 = false;
  std::string commit;  // of its HEAD; empty if that is unborn
};

struct IgnoreRules {
  std::string directory;
  std::string text;
  bool is_top = false;  // the directory is the top of a work tree, so the rules above it do not apply
  bool ignores_case = false;
  bool operator==(const IgnoreRules&) const = default;
};

struct BaseInfo {
  BaseKind kind = BaseKind::commit;
  std::string commit;  // empty outside a repository, and on an unborn branch
  std::string branch;  // the branch that -b made, without "refs/heads/"
  // When the stage was first pinned. An ignored file that has changed since then shows `old_time` as its mtime. That is
  // older than every source file, so `make` rebuilds it.
  Time pinned_at;
  Time old_time;
  // These three are 0 unless an apply made this base. It was then made from the base `parent` and the stage's files at
  // `applied_mark`, and `unapplied` is the base before the first apply.
  uint32_t parent = 0;
  uint32_t unapplied = 0;
  uint32_t applied_mark = 0;
  uint32_t git_holder = 0;        // the base that holds the git directories
  std::vector<uint32_t> holders;  // all bases that hold a file of this one
  std::vector<std::string> held;  // ignored paths that are pinned too (--pin)
  std::vector<PinnedRepository> repositories;
  std::vector<IgnoreRules> rules;
};

// A hash of a file's attributes that changes with any write to the file. It is never 0.
uint64_t stamp_of(uint64_t inode, uint64_t size, Time mtime, Time ctime);
uint64_t stamp_of(const Version& version);

// All entries of a base, by directory and then by name. The root is the name "" in the directory "".
using PinnedTree = std::map<std::string, std::map<std::string, PinnedEntry, std::less<>>, std::less<>>;

std::string encode_manifest(const BaseInfo& info, const PinnedTree& tree);
// Every path of a pinned stage depends on its manifest, so that is stored twice: at `path`, and here.
std::string manifest_copy_path(const std::string& path);

// A manifest, mapped into memory. A directory is indexed when it is first asked about. Thread-safe.
class Manifest {
 public:
  // Reads the second copy if the file is missing or damaged. Throws Error, with cause EIO if the copy is too.
  explicit Manifest(const std::string& path);
  Manifest(const Manifest&) = delete;
  Manifest& operator=(const Manifest&) = delete;
  ~Manifest();

  struct Row {
    std::string_view name;
    std::string_view bytes;
    PinnedEntry entry() const;
    Version version() const;
  };

  std::string_view bytes() const { return mapped_; }
  const BaseInfo& info() const { return info_; }
  // The entries of a directory, sorted by name. Null if the base has no such directory.
  const std::vector<Row>* rows_in(std::string_view directory) const;
  const Row* find(std::string_view directory, Name name) const;
  const Row* find(std::string_view path) const { return find(parent_of(path), name_of(path)); }
  std::vector<std::string_view> directories() const;
  bool uses_inode(uint64_t number) const;
  PinnedTree tree() const;

 private:
  struct Directory {
    std::string_view bytes;
    mutable std::once_flag indexed;
    mutable std::vector<Row> rows;
  };

  void load(const std::string& path);
  void parse(const std::string& path);

  std::string_view mapped_;
  BaseInfo info_;
  std::string_view inodes_;  // sorted, 8 bytes each
  std::unordered_map<std::string_view, Directory> directories_;
};

}  // namespace stage::layer

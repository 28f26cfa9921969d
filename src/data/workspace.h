#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/fd.h"
#include "base/files.h"
#include "base/path.h"
#include "state/record.h"
#include "store/stage.h"

namespace stage::layer {

using SharedFd = std::shared_ptr<const Fd>;
class PinnedBase;

// A directory of our own with hard links to, or copies of, the files of a workspace directory. It keeps git objects
// alive when the user runs `git gc`. Workspace leaves those links out of the link counts that it reports.
struct SpareDirectory {
  std::string path;
  bool shows = false;  // its entries are shown in place of those that the workspace has lost
};

// The real directory under a volume, read through descriptor-relative calls that follow no symlink. Paths may be of
// any depth. The state directory and apply's scratch directory are never listed. Thread-safe.
//
// After use_base() it reads a pinned base instead, and takes only ignored files from the real directory.
class Workspace {
 public:
  Workspace(const store::Stage& stage, store::Volume volume);

  const std::string& root() const { return root_; }
  // Switches to a pinned base. The id 0, or null, stands for the live workspace. These are in pinned_workspace.cpp.
  void use_base(uint32_t id) { use_base(open_base(id)); }
  void use_base(std::shared_ptr<const PinnedBase> base);
  std::shared_ptr<const PinnedBase> open_base(uint32_t id) const;
  std::shared_ptr<const PinnedBase> pinned() const;
  // The host path at which another program, such as git, finds a git directory or a file in one.
  std::string host_path(std::string_view path) const;
  // True for a name of a pinned base that no change in the real directory can affect.
  bool holds_still(std::string_view directory, Name name, bool is_directory) const;

  // `find` returns the SpareDirectory for a directory, if it may have one. Call this before other threads use the
  // workspace.
  using FindSpare = std::function<std::optional<SpareDirectory>(std::string_view directory)>;
  void use_spares(FindSpare find) { find_spare_ = std::move(find); }

  // An O_PATH descriptor from a bounded cache; null if no directory is there.
  SharedFd directory(std::string_view path) const;
  // Empties that cache. A descriptor follows its directory through a rename, so call this whenever directories may have
  // moved. The descriptors are closed when the caller drops the result.
  std::shared_ptr<const void> forget_directories() const;
  // Handles `mv p p.old; git clone URL p`. If another directory has taken the root's path, this reads that one from now
  // on, and returns true. While no directory has the path, the old one stays in use.
  bool follow_root() const;

  // Each examines an entry without following a symlink. Those by name return nothing if no entry is there.
  std::optional<Version> stat(std::string_view path) const;
  std::optional<Version> stat_in(std::string_view directory, Name name) const;
  std::optional<Version> stat(int directory, Name name) const;
  Version stat(int fd) const;
  Version stat(const SharedFd& fd) const;
  // Lists a directory. The list is empty if no directory is there.
  std::vector<DirectoryEntry> list(std::string_view path) const;
  // Lists the real directory, even if a base is pinned.
  std::vector<DirectoryEntry> real_list(std::string_view path) const;
  // Opens a file for reading, without blocking and, where that is allowed, without touching its atime. Returns an empty
  // Fd if no such file is there.
  Fd open(std::string_view path) const;
  // Like open(), but returns null for no file. It is faster in a pinned base, but the descriptor must then be read
  // through a Content (see pinned_file.h).
  SharedFd open_shared(std::string_view path) const;
  static Fd open(int directory, Name name);
  std::string read_link(std::string_view path) const;
  // The extended attributes that we are allowed to read.
  Xattrs xattrs(std::string_view path) const;
  static Xattrs xattrs(int fd);

  // True for the entries that views and listings leave out.
  bool is_hidden(std::string_view directory, Name name) const;
  bool is_mount_point(std::string_view path) const;
  // True for a directory that has the state directory somewhere under it.
  bool holds_state(std::string_view directory) const;

 private:
  struct Cached {
    std::string path;
    SharedFd fd;
  };

  // The two forms of each way to read: the real directory's, and a pinned base's.
  SharedFd real_directory(std::string_view path) const;
  std::optional<Version> real_stat_in(std::string_view directory, Name name) const;
  Fd real_open(std::string_view path) const;
  Xattrs real_xattrs(std::string_view path) const;
  SharedFd directory(const PinnedBase& base, std::string_view path) const;
  std::optional<Version> stat_in(const PinnedBase& base, std::string_view directory, Name name) const;
  std::vector<DirectoryEntry> list(const PinnedBase& base, std::string_view path) const;
  Fd open(const PinnedBase& base, std::string_view path) const;
  Xattrs xattrs(const PinnedBase& base, std::string_view path) const;

  SharedFd cached(std::string_view path) const;
  void remember(std::string_view path, const SharedFd& fd, uint64_t generation) const;
  std::optional<SpareDirectory> spare_of(std::string_view directory) const;

  const store::Stage stage_;
  const store::Volume volume_;
  FindSpare find_spare_;
  std::atomic<bool> is_pinned_ = false;
  std::string root_;                          // immutable
  std::string scratch_name_;                  // immutable
  std::optional<std::string> state_path_;     // immutable; set if the state directory is inside
  mutable std::atomic<uint32_t> device_ = 0;  // the root's

  mutable std::mutex mutex_;                                                         // a leaf; guards the rest
  mutable std::list<Cached> recent_;                                                 // most recently used first
  mutable std::unordered_map<std::string_view, std::list<Cached>::iterator> index_;  // keys point into recent_
  mutable std::unordered_set<uint64_t> linked_to_spares_;                            // inode numbers
  mutable SharedFd root_fd_;
  std::shared_ptr<const PinnedBase> pinned_;
  mutable uint64_t generation_ = 0;
};

}  // namespace stage::layer

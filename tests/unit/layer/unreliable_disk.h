#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace stage::layer {

// Follows what this process writes and syncs under a directory, and produces what a power cut could leave of it. Only
// one may exist at a time, since it replaces libc's fsync, fdatasync, syncfs and pwrite.
class UnreliableDisk {
 public:
  using Files = std::map<std::string, std::string>;  // by path under the directory

  explicit UnreliableDisk(std::string directory);
  UnreliableDisk(const UnreliableDisk&) = delete;
  ~UnreliableDisk();

  // Each name and each sector is as it was at its last sync or at any look() since, and a file may end anywhere in
  // between. A sector that no sync has covered may be zeros.
  Files after_power_cut(std::mt19937& random);
  // Takes note of what is there now.
  void look();

  // Called before each sync, by the thread that makes it.
  std::function<void()> before_sync;
  // Which sync fails with EIO, counting from 1. As on Linux, what it should have saved is then never written.
  unsigned failing_sync = 0;
  unsigned syncs() const { return syncs_; }
  bool has_failed() const { return failing_sync != 0 && syncs_ >= failing_sync; }

  // The replacements of libc's calls call these. sync() returns false if the sync is to fail.
  bool sync(int fd, bool everything);
  void wrote(int fd, uint64_t offset, uint64_t size);

  // This is held throughout sync() and wrote(), so whoever holds it sees no sync happen.
  std::recursive_mutex mutex;

 private:
  struct File {
    std::vector<std::string> versions{""};  // the first is durable
    std::vector<bool> dropped;              // by a failed sync
    int keeps_number = -1;                  // a descriptor, so that no other file gets its inode number
  };
  // For each name, the inodes that it has had since its directory was synced; 0 for none.
  using Names = std::map<std::string, std::vector<uint64_t>>;

  void look_in(const std::string& directory);
  static void save(File& file, bool fails);
  static std::string remains_of(const File& file, std::mt19937& random);

  const std::string directory_;
  std::map<uint64_t, File> files_;
  std::map<std::string, Names> directories_;
  std::atomic<unsigned> syncs_ = 0;
};

}  // namespace stage::layer

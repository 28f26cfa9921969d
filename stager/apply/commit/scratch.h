#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "stager/apply/commit/images.h"
#include "stager/history/slots.h"

namespace stage::stager {

// The directories in which a plan's files wait. rename(2) cannot cross mounts, so there is one in the state directory,
// and one named Stage::scratch_name() on each other mount that the plan touches.
class Scratch {
 public:
  // `own` is the existing scratch directory in the state directory. `places` is Plan::scratches.
  Scratch(const Roots& roots, const std::string& own, std::vector<Place>& places);

  // Returns the number of the scratch directory to use for a place. A new one is added to `places`, and `record` is
  // called to save that before the directory is made.
  uint32_t choose(const Place& place, const std::function<void()>& record);
  // Makes choose() avoid the state directory. Encryption or a project quota can forbid renames even within one mount.
  void avoid_state_directory() { by_mount_.clear(); }

  // Returns a descriptor of that scratch directory, or -1 if it is gone.
  int directory(uint32_t scratch) const;
  // Calls syncfs(2) for the file system of each scratch directory.
  void sync() const;
  // Deletes the scratch directories that lie in the workspace, with their contents.
  void remove();

 private:
  using Mount = std::pair<uint64_t, uint64_t>;

  static Mount mount_of(int directory);
  uint32_t create(const Place& near, Mount mount, const std::function<void()>& record);

  const Roots& roots_;
  std::vector<Place>& places_;
  mutable std::map<uint32_t, Fd> open_;
  std::map<Mount, uint32_t> by_mount_;
  std::optional<std::pair<Place, uint32_t>> last_;  // the directory that choose() was last asked about, and the answer
  std::string missing_;  // the highest directory on that path that the workspace lacks, if any
};

}  // namespace stage::stager

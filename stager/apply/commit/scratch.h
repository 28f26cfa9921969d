#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "stager/apply/commit/images.h"
#include "stager/history/slots.h"

namespace stage::stager {

// The directories that a plan's files wait in, each a rename away from their places: one in the state directory, and
// one under Stage::scratch_name() for each other mount.
class Scratch {
 public:
  // `own` exists. `places` is Plan::scratches.
  Scratch(const Roots& roots, const std::string& own, std::vector<Place>& places);

  // The scratch for a place. A new one joins `places`, and `record` is called before it is made.
  uint32_t choose(const Place& place, const std::function<void()>& record);
  // Has choose() pass over the state directory, as where encryption or a quota divides one mount.
  void avoid_state_directory() { by_mount_.clear(); }

  // -1 if it is gone.
  int directory(uint32_t scratch) const;
  // Makes durable all that is written to their file systems.
  void sync() const;
  // Removes those in the workspace, with all that they hold.
  void remove();

 private:
  using Mount = std::pair<uint64_t, uint64_t>;

  static Mount mount_of(int directory);
  uint32_t create(const Place& near, Mount mount, const std::function<void()>& record);

  const Roots& roots_;
  std::vector<Place>& places_;
  mutable std::map<uint32_t, Fd> open_;
  std::map<Mount, uint32_t> by_mount_;
  std::optional<std::pair<Place, uint32_t>> last_;  // a directory, and its scratch
  std::string missing_;  // the highest directory above that one, or itself, that the workspace lacks
};

}  // namespace stage::stager

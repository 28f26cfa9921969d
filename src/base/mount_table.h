#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"

// The mounts of this process's mount namespace, from /proc/self/mountinfo.
namespace stage {

struct MountEntry {
  std::string mount_point;
  std::string type;    // "fuse.stage" for a view
  std::string source;  // for a view, its stage's directory
  std::string device;  // "0:52"
  std::string root;    // the directory of the file system that shows at the mount point
  std::string line;    // as the kernel wrote it, so it differs after any remount

  bool is_view() const { return type == "fuse.stage"; }
};

// In the order of mounting. Empty if /proc is not mounted.
std::vector<MountEntry> mount_table();
// Skips a line that lacks a field.
std::vector<MountEntry> parse_mount_table(std::string_view mountinfo);
// poll(2) reports POLLPRI on this descriptor once anything has been mounted or unmounted.
Fd watch_mount_table();

}  // namespace stage

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "store/stage.h"

// What the mount table says about views.
namespace stage::control {

struct MountEntry {
  std::string mount_point;
  std::string type;    // "fuse.stage" for a view
  std::string source;  // for a view, its stage's directory
  std::string device;  // "0:52"
  std::string root;    // the part of the file system that is mounted

  bool is_view() const { return type == "fuse.stage"; }
};

// Of this process's mount namespace, in the order of mounting.
std::vector<MountEntry> mount_table();
// The view that an absolute path lies in.
std::optional<MountEntry> view_holding(const std::string& path);
bool is_mounted(const store::Stage& stage, const std::string& mount_point);
// A busy view is an Error with cause EBUSY, unless `detach`.
void unmount_view(const std::string& mount_point, bool detach);
// Unmounts the views of a stage whose server is gone. The caller holds the journals' lock.
void clear_dead_views(const store::Stage& stage);
// Why this process cannot mount a view, with the remedy; nothing if it can.
std::optional<Error> fuse_obstacle();
// Why fusermount3 could not unmount one again.
std::optional<Error> mtab_obstacle();

}  // namespace stage::control

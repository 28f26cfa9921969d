#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "base/mount_table.h"
#include "store/stage.h"

// What the mount table says about views.
namespace stage::control {

// The view that an absolute path lies in.
std::optional<MountEntry> view_holding(const std::string& path);
bool is_mounted(const store::Stage& stage, const std::string& mount_point);
// A busy view is an Error with cause EBUSY, unless `detach`.
void unmount_view(const std::string& mount_point, bool detach);
// Unmounts the views of a stage whose server is gone. The caller holds the journals' lock.
void clear_dead_views(const store::Stage& stage);
// Returns the reason why this process cannot mount a view, with the remedy, or nothing if it can.
std::optional<Error> fuse_obstacle();
// Returns the reason why fusermount3 could not unmount a view, or nothing if it can.
std::optional<Error> mtab_obstacle();

}  // namespace stage::control

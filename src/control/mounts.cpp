#include "control/mounts.h"

#include <fmt/core.h>
#include <sys/mount.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"

namespace stage::control {

std::optional<MountEntry> view_holding(const std::string& path) {
  std::optional<MountEntry> nearest;
  for (auto& entry : mount_table()) {
    if (!is_within(path, entry.mount_point)) continue;
    if (!nearest || entry.mount_point.size() >= nearest->mount_point.size()) nearest = std::move(entry);
  }
  return nearest && nearest->is_view() ? nearest : std::nullopt;
}

void unmount_view(const std::string& mount_point, bool detach) {
  if (umount2(mount_point.c_str(), UMOUNT_NOFOLLOW | (detach ? MNT_DETACH : 0)) == 0) return;
  if (errno != EPERM) throw_system_error("unmount", mount_point);
  const ProgramResult result = run_program({"fusermount3", detach ? "-uz" : "-u", "--", mount_point});
  if (result.status == 0) return;
  if (result.output.find(errno_text(EBUSY)) != std::string::npos) throw_system_error("unmount", mount_point, EBUSY);
  throw Error(fmt::format("cannot unmount {}: {}", printable(mount_point),
                          printable(result.output.substr(0, result.output.find('\n')))));
}

bool is_mounted(const store::Stage& stage, const std::string& mount_point) {
  const std::vector<MountEntry> table = mount_table();
  return std::any_of(table.begin(), table.end(), [&](const MountEntry& entry) {
    return entry.is_view() && entry.source == stage.directory() && entry.mount_point == mount_point;
  });
}

void clear_dead_views(const store::Stage& stage) {
  for (const auto& entry : mount_table()) {
    if (!entry.is_view() || entry.source != stage.directory()) continue;
    // A thread of the dead server may be stuck in the kernel, and then the connection has not ended by itself.
    const std::string connection = "/sys/fs/fuse/connections/" + entry.device.substr(entry.device.find(':') + 1);
    if (const Fd abort = try_open_at(AT_FDCWD, connection + "/abort", O_WRONLY)) write_all(abort.get(), "1");
    // This aborts the connection too, for a root user who cannot reach the file in /sys.
    umount2(entry.mount_point.c_str(), MNT_FORCE | UMOUNT_NOFOLLOW);
    if (is_mounted(stage, entry.mount_point)) unmount_view(entry.mount_point, true);
  }
}

std::optional<Error> mtab_obstacle() {
  if (access("/etc/mtab", R_OK) == 0) return std::nullopt;
  return Error(fmt::format("cannot read /etc/mtab, where fusermount3 looks before it unmounts: {}", errno_text(errno)),
               "make it: sudo ln -sf ../proc/self/mounts /etc/mtab");
}

std::optional<Error> fuse_obstacle() {
  if (!try_open_at(AT_FDCWD, "/dev/fuse", O_RDWR)) {
    const int reason = errno;
    return Error(fmt::format("cannot open /dev/fuse: {}", errno_text(reason)),
                 reason == EACCES ? "let users mount views: sudo chmod 666 /dev/fuse"
                                  : "on a host:      sudo modprobe fuse\n"
                                    "in a container: start it with --device /dev/fuse",
                 ExitCode::error, reason);
  }
  if (geteuid() != 0 && !find_program("fusermount3")) {
    return Error("fusermount3 is not installed", "install it: sudo apt install fuse3");
  }
  return std::nullopt;
}

}  // namespace stage::control

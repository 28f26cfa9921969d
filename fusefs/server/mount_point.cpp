#include "fusefs/server/mount_point.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/files.h"
#include "base/mount_table.h"
#include "base/text.h"
#include "control/edit_lock.h"
#include "control/mounts.h"

namespace stage::fusefs {
namespace {

[[noreturn]] void refuse(
    const std::string& path, std::string_view why,
    const std::string& remedy = "name an empty directory of your own, or none to let stage pick one") {
  throw Error(fmt::format("cannot mount at {}: {}; nothing was mounted", printable(path), why), remedy);
}

std::optional<MountEntry> mounted_at(const std::string& path) {
  std::optional<MountEntry> top;
  for (auto& entry : mount_table()) {
    if (entry.mount_point == path) top = std::move(entry);
  }
  return top;
}

}  // namespace

void prepare_mount_point(const std::string& path) {
  auto mounted = mounted_at(path);
  const auto other = mounted && mounted->is_view() ? store::Stage::at(mounted->source) : std::nullopt;
  if (other) {
    control::recover_from_dead_server(*other);
    mounted = mounted_at(path);
  }
  if (mounted && other) {
    refuse(
        path,
        fmt::format("it is busy, as stage '{}' of {} is mounted there", other->name(), printable(other->workspace())),
        fmt::format("name another directory, or free this one: stage -C {} unmount", shell_quoted(path)));
  }
  if (mounted) refuse(path, "it is busy, as another file system is mounted there");

  if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) refuse(path, errno_text(errno));
  const Fd directory = try_open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
  if (!directory) refuse(path, errno_text(errno));
  if (!list_directory(directory.get()).empty()) refuse(path, "it is not empty");
  if (geteuid() != 0 && access(path.c_str(), W_OK) != 0) refuse(path, errno_text(errno));
}

}  // namespace stage::fusefs

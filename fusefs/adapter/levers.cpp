#include "fusefs/adapter/levers.h"

#include <fmt/core.h>
#include <linux/fuse.h>

#include "base/temporary_directory.h"
#include "control/mounts.h"
#include "fusefs/adapter/connection.h"

namespace stage::fusefs {

KernelFeatures try_mount() {
  const TemporaryDirectory directory;
  const fuse_lowlevel_ops none{};
  const MountSettings settings{
      .mount_point = directory.path(), .source = "trial", .read_only = true, .needs_opens = false};
  // The connection ends first, so that the unmount waits for no answer.
  const KernelFeatures features = Connection(settings, none, nullptr).features();
  control::unmount_view(directory.path(), true);
  return features;
}

std::vector<Lever> speed_levers(const KernelFeatures& features) {
  const auto agreed = [&](uint64_t flag) { return (features.agreed & flag) != 0; };
  const auto lever = [](const char* name, bool on, const char* gain, const char* since) {
    return Lever{name, on, fmt::format("{} (Linux {})", gain, since)};
  };
  return {
      lever("cached listings and symlinks", agreed(FUSE_CACHE_SYMLINKS), "a second walk sends no readdir", "4.20"),
      lever("large requests", agreed(FUSE_MAX_PAGES), "1 MiB a read or write", "4.20"),
      lever("opens without a request", features.skips_opens, "what --observe light gains", "5.1"),
      lever("set-id bits dropped by the server", agreed(FUSE_HANDLE_KILLPRIV_V2), "no getxattr before each write",
            "5.11"),
      lever("expiring names", features.expires_names, "directory names stay cached for good", "6.5"),
      lever("direct I/O", features.coherent_direct, "write-only and huge files are cached once, not twice", "6.6"),
  };
}

std::string libfuse_version() {
  return fuse_pkgversion();
}

}  // namespace stage::fusefs

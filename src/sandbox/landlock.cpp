#include "sandbox/landlock.h"

#include <dirent.h>
#include <fmt/core.h>
#include <linux/landlock.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/path.h"

namespace stage::sandbox {
namespace {

// These are defined here because Debian 12's kernel headers end at ABI version 2.
constexpr uint64_t kTruncate = 1ULL << 14;
constexpr uint64_t kResolveUnix = 1ULL << 16;
constexpr uint64_t kScopeAbstractSockets = 1ULL << 0;
constexpr uint64_t kScopeSignals = 1ULL << 1;

struct RulesetAttributes {
  uint64_t handled_access_fs = 0;
  uint64_t handled_access_net = 0;
  uint64_t scoped = 0;
};

constexpr uint64_t kRead = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr uint64_t kAll = ((LANDLOCK_ACCESS_FS_REFER << 1) - 1) | kTruncate | kResolveUnix;
// The only rights that a rule on a file may name.
constexpr uint64_t kOfFiles = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE |
                              LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate | kResolveUnix;

uint64_t rights_at(const Place& place) {
  if (place.takes_writes()) return kAll;
  return place.kind == Place::Kind::readable ? kRead : 0;
}

class Ruleset {
 public:
  explicit Ruleset(uint64_t rights) : handled_(rights) {
    const int version = landlock_version();
    if (version < kLandlockTruncation) handled_ &= ~kTruncate;
    if (version < kLandlockSockets) handled_ &= ~kResolveUnix;
    const RulesetAttributes attributes{
        .handled_access_fs = handled_,
        .scoped = version < kLandlockScopes ? 0 : kScopeAbstractSockets | kScopeSignals,
    };
    const long fd = syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0);
    ruleset_.reset(static_cast<int>(check(fd, "set up Landlock")));
  }

  void allow(int fd, uint64_t rights, bool is_directory) const {
    const landlock_path_beneath_attr rule{rights & handled_ & (is_directory ? kAll : kOfFiles), fd};
    if (rule.allowed_access == 0) return;
    check(syscall(SYS_landlock_add_rule, ruleset_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0), "add a Landlock rule");
  }

  // A path that cannot be opened gets no rule, and so stays inaccessible.
  void allow(const std::string& path, uint64_t rights) const {
    if ((rights & handled_) == 0) return;
    if (const Fd directory = try_open_at(AT_FDCWD, path, O_PATH | O_NOFOLLOW | O_DIRECTORY)) {
      allow(directory.get(), rights, true);
    } else if (const Fd file = try_open_at(AT_FDCWD, path, O_PATH | O_NOFOLLOW)) {
      allow(file.get(), rights, false);
    }
  }

  // A Landlock rule covers everything below its directory, and rules only add rights. So if some place below `path`
  // must have fewer rights, `path` gets only the common rights, and each of its other entries gets a rule of its own.
  void allow_around(const Places& places, const std::string& path, uint64_t rights) const {
    uint64_t common = rights;
    for (const Place& place : places) {
      if (is_within(place.path, path)) common &= rights_at(place);
    }
    allow(path, common);
    const Fd directory = common == rights ? Fd() : try_open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (!directory) return;
    for (const auto& entry : list_directory(directory.get())) {
      const std::string child = join(path, entry.name);
      const auto is_child = [&](const Place& place) { return place.path == child; };
      if (entry.type != DT_LNK && std::none_of(places.begin(), places.end(), is_child)) {
        allow_around(places, child, rights);
      }
    }
  }

  void enforce() const { check(syscall(SYS_landlock_restrict_self, ruleset_.get(), 0), "enforce Landlock"); }

 private:
  uint64_t handled_;
  Fd ruleset_;
};

}  // namespace

int landlock_version() {
  return static_cast<int>(
      std::max(syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION), 0L));
}

std::optional<Error> landlock_obstacle() {
  const int version = landlock_version();
  if (version >= kLandlockTruncation) return std::nullopt;
  if (version == 0) {
    return Error("this kernel has no Landlock, or a container's filter hides it",
                 "add landlock to the kernel's lsm= parameter, or use --isolation namespace");
  }
  return Error(fmt::format("this kernel's Landlock (version {}) cannot stop a file from being truncated", version),
               "use Linux 6.2 or later, or --isolation namespace");
}

void restrict_with_landlock(const Plan& plan) {
  const bool has_mounts = plan.isolation == Isolation::namespaces;
  const Ruleset ruleset(has_mounts ? kAll & ~kRead : kAll);
  if (has_mounts) {
    ruleset.allow("/dev", kAll & ~LANDLOCK_ACCESS_FS_MAKE_BLOCK);
    ruleset.allow("/proc", kAll);
    for (const Place& place : plan.places) ruleset.allow(place.path, rights_at(place));
  } else {
    for (const Place& place : plan.places) ruleset.allow_around(plan.places, place.path, rights_at(place));
  }
  // This lets the command open /dev/stdin, /dev/stdout and /dev/stderr when they are a terminal.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (isatty(fd) == 1) ruleset.allow(fd, kAll, false);
  }
  ruleset.enforce();
}

}  // namespace stage::sandbox

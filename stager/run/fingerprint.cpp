#include "stager/run/fingerprint.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/path.h"
#include "stager/changes/changes.h"

// Both are sums of hashes, so the order of entries does not matter.
namespace stage::run {
namespace {

uint64_t sum_of_changes(const store::Stage& stage) {
  uint64_t sum = 0;
  if (!stage.exists()) return sum;
  const layer::Snapshot snapshot(stage);
  for (const stager::Change& change : stager::find_changes(snapshot)) {
    const auto content = S_ISREG(change.new_type()) ? snapshot.content(*change.record) : std::nullopt;
    sum += hash64(fmt::format("{}\n{}\n{}\n{} {} {}", change.path, change.old_path,
                              change.record != nullptr ? change.record->target : "", name_of(change.kind),
                              change.attributes.mode, content ? content->digest().low : 0));
  }
  return sum;
}

// Hashes the files of a tree. It leaves out .git, since an editor's `git status` rewrites the index all the time, and
// the times of directories, which change with every temporary file.
uint64_t sum_of_tree(const std::string& path, dev_t device, const std::string& state) {
  uint64_t sum = 0;
  const Fd directory = try_open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (!directory) return sum;
  for (const DirectoryEntry& entry : list_directory(directory.get())) {
    const std::string child = join(path, entry.name);
    struct stat status {};
    if (entry.name == ".git" || child == state ||
        fstatat(directory.get(), entry.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 || status.st_dev != device) {
      continue;
    }
    if (S_ISDIR(status.st_mode)) {
      sum += sum_of_tree(child, device, state);
    } else {
      sum += hash64(fmt::format("{} {} {} {}.{}", child, status.st_mode, status.st_size, status.st_ctim.tv_sec,
                                status.st_ctim.tv_nsec));
    }
  }
  return sum;
}

}  // namespace

Fingerprint fingerprint_of(const store::Stage& stage) {
  const dev_t device = stat_of(open_at(AT_FDCWD, stage.workspace(), O_PATH).get()).st_dev;
  return {sum_of_changes(stage), sum_of_tree(stage.workspace(), device, stage.home())};
}

}  // namespace stage::run

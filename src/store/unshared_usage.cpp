#include "store/unshared_usage.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/path.h"

namespace stage::store {

uint64_t unshared_disk_usage(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return 0;
  uint64_t bytes = S_ISDIR(status.st_mode) || status.st_nlink == 1 ? status.st_blocks * S_BLKSIZE : 0;
  if (!S_ISDIR(status.st_mode)) return bytes;
  for (const DirectoryEntry& entry : list_directory(path)) bytes += unshared_disk_usage(join(path, entry.name));
  return bytes;
}

}  // namespace stage::store

#include "stager/bundle/bundle_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"

namespace stage::bundle {

BundleFile::BundleFile(std::string path) : path_(std::move(path)) {
  struct stat status {};
  // A symlink is followed now, so that a command with --rw cannot point it elsewhere before the bundle is written.
  if (lstat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    opened_ = open_at(AT_FDCWD, path_, O_WRONLY | O_TRUNC | O_NOCTTY);
  } else {
    check(access(join(parent_of(path_), ".").c_str(), W_OK), "write the bundle", path_);
  }
}

void BundleFile::write(std::string_view bundle) const {
  opened_ ? write_all(opened_.get(), bundle) : replace_file(path_, bundle, false);
}

}  // namespace stage::bundle

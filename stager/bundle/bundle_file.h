#pragma once

#include <string>
#include <string_view>

#include "base/fd.h"

namespace stage::bundle {

// The file that `run --bundle` names. A regular file is created only after the run, so that one inside the workspace
// does not appear in the agent's view.
class BundleFile {
 public:
  // Throws Error if the file could not be written, so that this is known before the run.
  explicit BundleFile(std::string path);

  void write(std::string_view bundle) const;

 private:
  std::string path_;
  Fd opened_;  // set if the path is a device, a pipe or a symlink
};

}  // namespace stage::bundle

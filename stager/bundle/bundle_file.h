#pragma once

#include <string>
#include <string_view>

#include "base/fd.h"

namespace stage::bundle {

// The file that `run --bundle` names. It is created only after the run: in the workspace it would show in the view.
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

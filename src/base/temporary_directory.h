#pragma once

#include <cstdlib>
#include <string>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace stage {

// A private directory under $TMPDIR, removed with all that it holds.
class TemporaryDirectory {
 public:
  TemporaryDirectory() : path_(environment_variable("TMPDIR").value_or("/tmp") + "/stage-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw_system_error("create", path_);
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    try {
      if (!is_kept_) remove_tree(path_);
    } catch (const Error&) {  // The directory holds only copies, and the system clears $TMPDIR sooner or later.
    }
  }

  const std::string& path() const { return path_; }
  void keep() { is_kept_ = true; }

 private:
  std::string path_;
  bool is_kept_ = false;
};

}  // namespace stage

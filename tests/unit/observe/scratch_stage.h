#pragma once

#include <cstdlib>
#include <string>

#include "base/error.h"
#include "base/files.h"
#include "observe/recorder.h"
#include "store/stage.h"

namespace stage::observe {

// A stage that is removed at the end of the test.
struct ScratchStage {
  static std::string make_directory() {
    std::string path = "/tmp/stage-unit-XXXXXX";
    if (mkdtemp(path.data()) == nullptr) throw_system_error("create", path);
    return path;
  }

  ScratchStage() { stage.create(); }
  ~ScratchStage() { remove_tree(directory); }

  const std::string directory = make_directory();
  const store::Stage stage{directory + "/workspace", "default", directory};
};

inline Path* path_in(Recorder& recorder, std::string_view text, bool must_keep = true) {
  Path* path = &recorder.root();
  for (const Name name : components_of(text)) path = recorder.child(*path, name, must_keep);
  return path;
}

}  // namespace stage::observe

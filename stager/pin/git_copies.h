#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/pin/base_draft.h"

namespace stage::stager {

// The git directories of a base in the making. Each is a copy in which git can run, with hard links for objects.
class GitCopies {
 public:
  // `outside` is the real directory of the git volume, if the stage has one. `previous` is the base that this one
  // follows, or 0.
  GitCopies(BaseDraft& draft, std::optional<std::string> outside, uint32_t previous);

  // Copies a real git directory, unless it or one that contains it has been copied. Returns its volume and its path
  // there, or nothing if it lies in neither volume.
  std::optional<std::pair<store::Volume, std::string>> add(const std::string& real);
  bool covers(std::string_view workspace_path) const;
  // Adds the objects that have appeared in the real repositories since they were copied.
  void link_new_objects();
  // Lists the copies, as they are now, in the draft.
  void record();

 private:
  struct Copy {
    store::Volume volume;
    std::string path;
    std::string real;
  };

  enum class Part { files, objects };
  // Both return true if a file vanished while it was being copied.
  bool copy_tree(store::Volume volume, const std::string& path, const std::string& real, Part part);
  bool copy_file(store::Volume volume, const std::string& path, const std::string& real, Part part);
  void record_tree(store::Volume volume, const std::string& path, const layer::PinnedBase* previous);

  BaseDraft& draft_;
  std::optional<std::string> outside_;
  uint32_t previous_;
  std::vector<Copy> copies_;
};

}  // namespace stage::stager

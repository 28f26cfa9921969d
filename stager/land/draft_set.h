#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stager/apply/commit/prepare.h"

namespace stage::stager {

// Collects the drafts of a plan whose files come from git, and not from the stage's records. A draft says what one
// workspace path is to become. Each path is examined once, and the plan fails with ConcurrentChange if it has changed
// since.
class DraftSet {
 public:
  explicit DraftSet(const Roots& roots);

  const Roots& roots() const { return roots_; }
  const std::optional<layer::Version>& present(const Place& place);
  // Returns the bytes that the workspace has, whatever is drafted; nullopt if no regular file is there.
  std::optional<layer::Content> content(const Place& place);
  std::optional<std::string> read(const Place& place);
  // Returns the path's draft, or null if the path stays as it is.
  const Draft* find(const Place& place) const;

  // These three also draft the missing directories above. They return false if a file or a non-empty directory is in
  // the way, so draft the removals first. A file that is replaced keeps its mode, unless `is_executable` is given.
  bool write(const Place& place, Source source, std::optional<bool> is_executable = std::nullopt);
  bool write_symlink(const Place& place, const std::string& target);
  bool make_directory(const Place& place);
  // These two write a file in a git directory. If something is in the way, they throw Error with the exit code of a
  // conflict.
  void write_in_git(const Place& place, std::string bytes);
  void add_object(const Place& place, Source source);

  void remove(const Place& place);
  // Removes the directory at `place` and those above it, up to but not including `top`, as long as the drafts leave
  // them empty.
  void remove_empty_directories(Place place, std::string_view top);
  // Leaves a file alone, but makes the plan fail if the file changes before it is carried out.
  void depend_on(const Place& place);

  std::vector<Draft> take();

 private:
  struct Seen {
    std::optional<layer::Version> version;
    std::optional<Digest> digest;
  };

  Draft& start(const Place& place);
  bool make_room(const Place& place);
  bool is_left_empty(const Place& directory, bool with_empty_directories);
  Image new_image(const Place& place, uint32_t type, uint32_t permissions);

  const Roots& roots_;
  const mode_t umask_;
  std::map<Place, Seen> seen_;
  std::map<Place, Draft> drafts_;
};

// Returns a Source that reads a temporary file of ours, which is opened only when it is needed.
Source source_in_file(std::string path);

inline Place inside(const Place& directory, std::string_view name) {
  return {directory.volume, join(directory.path, name)};
}

}  // namespace stage::stager

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/data_store.h"

namespace stage::stager {

struct OnlyCopy {
  enum class Kind {
    displaced,  // the workspace had it, until an apply replaced or deleted it
    dropped,    // the stage had it, until a discard, a restore or `--on-conflict workspace` dropped it
  };

  Kind kind = Kind::displaced;
  std::string path;     // as users see it: a file, or a git directory
  bool is_git = false;  // it is commits or other objects of that git directory
  uint64_t undos = 0;   // how many times `undo` must run to bring it back
  std::string file;     // where a displaced regular file can be read, until the stage is removed
};

// Collects the versions of files that the undo history holds, and keeps those that neither the workspace nor git could
// give back.
class LostVersions {
 public:
  // The search stops asking git once it has found more than `most`.
  explicit LostVersions(size_t most) : most_(most) {}

  bool has_enough() const { return found_.size() > most_; }

  // Each add function takes the `finding` to report if the version exists nowhere else, and an absolute path.
  // add_file() takes one version of the file at `path`.
  void add_file(OnlyCopy finding, const std::string& path, const layer::Content& content);
  void add_symlink(OnlyCopy finding, const std::string& path, const std::string& target);
  // Takes a file from the `objects` directory of a repository.
  void add_object_file(const OnlyCopy& finding, const std::string& path, const layer::Content& content);
  // Takes the text of a ref, of `packed-refs` or of the stash's reflog, as it was before an apply.
  void add_refs(const OnlyCopy& finding, const std::string& git_directory, std::string_view text);
  void add_lost(OnlyCopy finding);

  std::vector<OnlyCopy> finish() &&;

 private:
  struct File {
    OnlyCopy finding;
    std::string path;
    layer::Content content;
  };
  struct Ids {
    OnlyCopy finding;
    std::vector<std::string> objects, commits;
  };

  void judge_files();
  Ids& ids_for(const OnlyCopy& finding, const std::string& git_directory);

  size_t most_;
  std::vector<OnlyCopy> found_;
  std::vector<File> files_;                              // a batch that git has not been asked about yet
  std::map<std::pair<uint64_t, std::string>, Ids> ids_;  // by OnlyCopy::undos and git directory
};

// True if `now` contains the edit that turned `base` into `edited`. With no base, true if it has all lines of `edited`,
// in order.
bool keeps_edit(const std::optional<std::string>& base, std::string_view edited, std::string_view now);

}  // namespace stage::stager

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/data_store.h"
#include "stager/git/command.h"

namespace stage::stager {

// Asks a real repository what it holds. If git is missing or cannot read the repository, every answer is "no".
class GitLookup {
 public:
  // `top` is the top of a work tree, or a git directory.
  explicit GitLookup(const std::string& top) : git_(Git::in_work_tree(top)) {}

  // Tells for each file whether the repository has a blob with exactly its bytes. It runs git twice in all.
  std::vector<bool> has_blobs(const std::vector<layer::Content>& files) const;
  // The same for one file, after the filters and line-ending conversion that `git add` would apply at `path`.
  bool has_filtered_blob(const layer::Content& file, const std::string& path) const;
  // The file at `path` in the index, as it would be checked out.
  std::optional<std::string> indexed_text(const std::string& path) const;

  std::vector<bool> has_objects(const std::vector<std::string>& ids) const;
  // The ids in the index of a pack. Nothing if it cannot be read.
  std::optional<std::vector<std::string>> objects_in_pack(const layer::Content& pack_index) const;
  // True if all of these commits are reachable from a ref, a HEAD or a reflog.
  bool reaches(const std::vector<std::string>& ids) const;

 private:
  std::optional<std::string> ask(const Git::Arguments& arguments, std::string_view input = {}) const;

  Git git_;
};

}  // namespace stage::stager

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/data_store.h"
#include "stager/git/command.h"

namespace stage::stager {

// Asks a real repository what it holds. Without git, or where git cannot read it, it holds nothing.
class GitLookup {
 public:
  // `top` is that of a work tree, or a git directory.
  explicit GitLookup(const std::string& top) : git_(Git::in_work_tree(top)) {}

  // For each file: whether a blob has exactly its bytes. One pair of git commands answers for all.
  std::vector<bool> has_blobs(const std::vector<layer::Content>& files) const;
  // For one file, after the filters and the line endings that `git add` would apply at `path`.
  bool has_filtered_blob(const layer::Content& file, const std::string& path) const;
  // The file at `path` in the index, as it would be checked out.
  std::optional<std::string> indexed_text(const std::string& path) const;

  std::vector<bool> has_objects(const std::vector<std::string>& ids) const;
  // The ids in the index of a pack. Nothing if it cannot be read.
  std::optional<std::vector<std::string>> objects_in_pack(const layer::Content& pack_index) const;
  // Whether each of these commits is reached from a ref, a HEAD or a reflog.
  bool reaches(const std::vector<std::string>& ids) const;

 private:
  std::optional<std::string> ask(const Git::Arguments& arguments, std::string_view input = {}) const;

  Git git_;
};

}  // namespace stage::stager

#include "stager/git/tracked_paths.h"

#include <algorithm>

#include "base/error.h"
#include "base/path.h"
#include "stager/git/command.h"
#include "stager/git/libgit2.h"

namespace stage::stager {
namespace {

using Paths = std::vector<std::string>;

std::optional<Paths> ask_git(const std::string& top) {
  try {
    const std::string output = Git::in_work_tree(top).run({"ls-files", "-z"});
    const std::vector<std::string_view> paths = split_output(output, '\0');
    return Paths(paths.begin(), paths.end());
  } catch (const Error&) {
    return std::nullopt;  // There is no git, it is too old for the repository, or it does not trust the owner.
  }
}

// It fails for an index that is split, sparse, without a checksum (index.skipHash), or of SHA-256.
std::optional<Paths> ask_libgit2(const std::string& git_directory) {
  GitIndex index;
  if (git().index_open(out(index), join(git_directory, "index").c_str()) != 0) return std::nullopt;
  Paths paths(git().index_entrycount(index.get()));
  for (size_t at = 0; at < paths.size(); ++at) paths[at] = git().index_get_byindex(index.get(), at)->path;
  return paths;
}

}  // namespace

std::optional<Paths> tracked_paths(const std::string& top, const std::string& git_directory) {
  std::optional<Paths> paths = ask_libgit2(git_directory);
  if (!paths) paths = ask_git(top);
  // An index is sorted, and has a path once for each side of a conflict.
  if (paths) paths->erase(std::unique(paths->begin(), paths->end()), paths->end());
  return paths;
}

}  // namespace stage::stager

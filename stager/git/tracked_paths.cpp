#include "stager/git/tracked_paths.h"

#include <algorithm>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "stager/git/command.h"
#include "stager/git/index.h"

namespace stage::stager {
namespace {

using TrackedNames = std::vector<std::string>;

std::optional<TrackedNames> ask_git(const std::string& top) {
  try {
    const std::string output = Git::in_work_tree(top).run({"ls-files", "-z"});
    const std::vector<std::string_view> paths = split(output, '\0');
    return TrackedNames(paths.begin(), paths.end());
  } catch (const Error&) {
    return std::nullopt;  // Git is missing, is too old for the repository, or does not trust its owner.
  }
}

std::optional<std::string> read_file_if_regular(const std::string& path) {
  const Fd file = try_open_at(AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
  return file && S_ISREG(stat_of(file.get()).st_mode) ? std::optional(read_to_end(file.get())) : std::nullopt;
}

// Parses the index without git, which would change the mtime of a split index's shared file. Returns nullopt for a
// sparse index, whose directory entries only git can expand.
std::optional<TrackedNames> read_paths(const std::string& git_directory) {
  const auto read = [&](const std::string& name) { return read_file_if_regular(join(git_directory, name)); };
  const auto bytes = read("index");
  if (!bytes) return exists(join(git_directory, "index")) ? std::nullopt : std::optional(TrackedNames());
  auto index = parse_index(*bytes, read);
  if (!index || std::ranges::any_of(index->rows, &IndexRow::is_directory)) return std::nullopt;
  TrackedNames paths;
  paths.reserve(index->rows.size());
  for (IndexRow& row : index->rows) paths.push_back(std::move(row.path));
  return paths;
}

}  // namespace

std::optional<TrackedNames> tracked_paths(const std::string& top, const std::string& git_directory) {
  std::optional<TrackedNames> paths = read_paths(git_directory);
  if (!paths) paths = ask_git(top);
  // An index is sorted, and lists a conflicted path once for each side.
  if (paths) paths->erase(std::unique(paths->begin(), paths->end()), paths->end());
  return paths;
}

}  // namespace stage::stager

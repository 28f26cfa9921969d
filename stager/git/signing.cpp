#include "stager/git/signing.h"

#include <dirent.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/files.h"
#include "stager/git/config.h"
#include "stager/git/work_trees.h"

namespace stage::stager {
namespace {

constexpr std::array kKeys{"commit.gpgsign", "tag.gpgsign", "tag.forcesignannotated", "push.gpgsign"};
// How many directory levels under `modules` are searched. A submodule's name may have slashes in it.
constexpr int kDeepestSubmodule = 6;

void add_submodules(const std::string& directory, int depth, std::vector<ConfigEntry>& entries) {
  for (const DirectoryEntry& found :
       depth < kDeepestSubmodule ? list_directory(directory) : std::vector<DirectoryEntry>()) {
    const std::string path = join(directory, found.name);
    if (found.type != DT_DIR) continue;
    const bool is_repository = exists(join(path, "HEAD"));
    if (is_repository)
      std::ranges::move(parse_config(read_file_or_empty(join(path, "config"))), std::back_inserter(entries));
    add_submodules(is_repository ? join(path, "modules") : path, depth + 1, entries);
  }
}

}  // namespace

std::vector<std::string> signing_settings(const std::string& workspace) {
  const auto tree = find_work_tree(workspace);
  const std::string own = tree ? tree->git_directory : "";
  std::vector<ConfigEntry> entries =
      read_config(own, tree ? common_git_directory(tree->top).value_or(own) : "", read_file_or_empty).entries;
  try {
    if (tree) add_submodules(join(own, "modules"), 0, entries);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): git cannot commit there either
  }
  std::vector<std::string> keys;
  std::ranges::copy_if(kKeys, std::back_inserter(keys), [&](const char* key) {
    return std::ranges::any_of(entries,
                               [&](const ConfigEntry& entry) { return entry.key == key && is_true(entry.value); });
  });
  return keys;
}

}  // namespace stage::stager

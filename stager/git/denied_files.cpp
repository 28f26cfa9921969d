#include "stager/git/denied_files.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "stager/git/tracked_paths.h"
#include "stager/git/work_trees.h"

namespace stage::stager {
namespace {

constexpr size_t kNamed = 3;

// Returns the text of the warning, or "" if no tracked file is denied or the index cannot be read.
std::string describe_denied(const WorkTree& tree, std::string_view prefix, const policy::Rules& rules) {
  const policy::Matcher matcher(rules);
  size_t count = 0;
  std::string names;
  for (const std::string& tracked : tracked_paths(tree.top, tree.git_directory).value_or(std::vector<std::string>())) {
    if (!is_within(tracked, prefix)) continue;
    const std::string_view path = relative_to(tracked, prefix);
    if (matcher.walk(path, false).verdict.winner != policy::Class::deny) continue;
    if (++count <= kNamed) add_to_list(names, printable(path));
  }
  if (count == 0) return {};
  return fmt::format("a rule denies {}, which git in the view takes for deleted: {}{}", count_of(count, "tracked file"),
                     names, count > kNamed ? ", ..." : "");
}

}  // namespace

std::optional<std::string> denied_files_warning(const store::Stage& stage, const policy::Rules& rules) {
  const auto tree = find_work_tree(stage.workspace());
  if (!tree) return std::nullopt;
  const std::string index_file = join(tree->git_directory, "index");
  struct stat index {};
  if (stat(index_file.c_str(), &index) != 0) return std::nullopt;

  const std::string key = fmt::format("denied 2 {} {} {}.{} {}\n", index.st_ino, index.st_size, index.st_ctim.tv_sec,
                                      index.st_ctim.tv_nsec, hash64(policy::encode_rules(rules)));
  const std::string cache = stage.file("denied.cache");
  std::string answer = read_file_if_present(cache).value_or("");
  if (!answer.starts_with(key)) {
    answer = key + describe_denied(*tree, relative_to(stage.workspace(), tree->top), rules);
    try {
      replace_file(cache, answer, false);
    } catch (const Error&) {
      // The cache cannot be written on a full disk, or before the stage exists. The answer is then computed again next
      // time.
    }
  }
  return answer == key ? std::nullopt : std::optional(answer.substr(key.size()));
}

}  // namespace stage::stager

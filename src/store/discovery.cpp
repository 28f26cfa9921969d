#include "store/discovery.h"

#include <fmt/core.h>

#include <optional>
#include <string_view>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "store/stage.h"

namespace stage::store {
namespace {

std::optional<std::string> git_top_level(std::string_view directory) {
  for (;; directory = parent_of(directory)) {
    if (exists(join(directory, ".git"))) return std::string(directory);
    if (directory == "/") return std::nullopt;
  }
}

}  // namespace

std::string discover_workspace(const std::string& start) {
  const auto home = real_path(environment_variable("HOME").value_or("/"));
  auto top = git_top_level(start);
  if (top == home && start != home) top.reset();
  for (std::string directory = start;; directory = std::string(parent_of(directory))) {
    if ((directory != home || directory == start) && !stages_of(directory).empty()) return directory;
    if (directory == top || directory == "/") return top.value_or(start);
  }
}

std::string resolve_workspace(const std::string& path, const std::string& typed) {
  const auto resolved = real_path(path + "/.");
  if (resolved) return *resolved;
  const int reason = errno;
  // The stages of a workspace that is gone can still be listed and removed.
  if (reason == ENOENT && !stages_of(normalize(path)).empty()) return normalize(path);
  throw Error(fmt::format("cannot use {} as the workspace: {}", printable(typed), errno_text(reason)),
              "name an existing directory with -C DIR");
}

std::string fresh_name(const std::string& workspace) {
  for (;;) {
    std::string name = fmt::format("new-{:06x}", random64() & 0xffffff);
    if (!Stage(workspace, name).exists()) return name;
  }
}

}  // namespace stage::store

#include "home/home_paths.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

namespace stage::home {
namespace {

std::optional<std::string> inside_home(const std::string& path) {
  const auto home = real_path(environment_variable("HOME").value_or(""));
  return home && *home != "/" && is_within(path, *home) ? std::optional(std::string(relative_to(path, *home)))
                                                        : std::nullopt;
}

}  // namespace

std::optional<std::string> layer_root(const store::Stage& stage) {
  const auto root = stage.exists() ? stage.root(store::Volume::home) : std::nullopt;
  return root && exists(*root) ? root : std::nullopt;
}

std::string shown_in_home(const std::string& path) {
  const auto inner = inside_home(path);
  return printable(inner ? join("~", *inner) : path);
}

std::string typed_in_home(const std::string& path) {
  const auto inner = inside_home(path);
  return inner && !inner->empty() ? "~/" + shell_quoted(*inner) : shell_quoted(path);
}

}  // namespace stage::home

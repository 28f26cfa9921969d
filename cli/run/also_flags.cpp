#include "cli/run/also_flags.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "stager/run/also.h"

namespace stage::cli {

void AlsoFlags::declare(Arguments& arguments) {
  arguments.option("--also", "DIR", arguments_, "Stage another directory too, in its own stage of the same name");
}

void AlsoFlags::resolve(const Context& context) {
  for (const std::string& argument : arguments_) {
    if (argument.empty()) throw Error("--also names no directory", "give it one", ExitCode::usage);
    const std::string directory = resolve_what_exists(context.absolute(argument));
    const auto is_known = [&](const Context& other) { return other.options().workspace == directory; };
    if (std::ranges::none_of(contexts_, is_known)) contexts_.emplace_back(GlobalOptions{.workspace = directory});
  }
}

std::vector<run::Also> AlsoFlags::load(Context& context, const ViewFlags& view) {
  std::vector<run::Also> list;
  for (Context& other : contexts_) {
    const std::string directory = other.options().workspace.value_or("");
    run::prepare_also_directory(context.stage(), directory);
    other.name_stage(context.stage().name());
    if (other.workspace() != directory) {
      throw Error(fmt::format("--also {} is a view of {}", printable(directory), printable(other.workspace())),
                  "name the real directory", ExitCode::usage);
    }
    list.push_back({directory, view.load(other)});
  }
  return list;
}

}  // namespace stage::cli

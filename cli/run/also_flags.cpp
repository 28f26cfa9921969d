#include "cli/run/also_flags.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/output.h"
#include "home/home_paths.h"
#include "stager/git/head_history.h"
#include "stager/history/home_layer.h"
#include "stager/run/opening.h"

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
    // A project that a command has started under $HOME needs a place to be applied to.
    if (!exists(directory) && stager::has_directory_in_home(context.stage(), directory)) make_directories(directory);
    if (!exists(directory + "/."))
      throw Error(fmt::format("--also {} is no directory", printable(directory)), "name one", ExitCode::usage);
    other.name_stage(context.stage().name());
    if (other.workspace() != directory) {
      throw Error(fmt::format("--also {} is a view of {}", printable(directory), printable(other.workspace())),
                  "name the real directory", ExitCode::usage);
    }
    list.push_back({directory, view.load(other)});
  }
  return list;
}

void AlsoFlags::open_stages(const store::Stage& stage, bool is_throwaway) {
  for (Context& context : contexts_) {
    const store::Stage other(context.workspace(), stage.name(), stage.home());
    run::require_usable_workspace(other);
    if (is_throwaway) {
      throwaways_.emplace_back(other, std::nullopt, say);
      continue;
    }
    other.create();
    stager::note_head(other);
    if (const size_t moved = stager::move_out_of_home(stage, other); moved > 0) {
      say(fmt::format("moved {} from the layer over $HOME into stage '{}' of {}", count_of(moved, "change"),
                      other.name(), home::shown_in_home(other.workspace())));
    }
  }
}

}  // namespace stage::cli

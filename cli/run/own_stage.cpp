#include "cli/run/own_stage.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "stager/run/inside.h"

namespace stage::cli {

void require_own_stage(const Context& context) {
  const auto own = run::own_stage();
  if (!own) return;
  const auto refuse = [&](const std::string& option) {
    throw Error(
        fmt::format("{} means another stage, and inside `stage run` only '{}' of {} can be reached; nothing was done",
                    option, printable(own->name), printable(own->workspace)),
        "drop it, or run this in a terminal outside the sandbox", ExitCode::usage);
  };
  const GlobalOptions& options = context.options();
  if (options.fresh) refuse("--new");
  if (options.name && *options.name != own->name) refuse("-s " + shell_quoted(*options.name));
  if (options.workspace && !is_within(real_path(context.absolute(*options.workspace)).value_or(""), own->workspace)) {
    refuse("-C " + shell_quoted(*options.workspace));
  }
}

}  // namespace stage::cli

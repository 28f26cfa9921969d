#include "cli/run/inside.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

namespace stage::cli {
namespace {

// NAME:WORKSPACE. No stage's name holds a colon.
constexpr const char* kOwnStageVariable = "STAGE_SANDBOX";

}  // namespace

void name_own_stage(sandbox::Environment& environment, const store::Stage& stage, const std::string& workspace) {
  environment.inject(kOwnStageVariable, fmt::format("{}:{}", stage.name(), workspace));
}

void require_own_stage(const Context& context) {
  const auto own = environment_variable(kOwnStageVariable);
  if (!own || !environment_variable(kSandboxVariable)) return;
  const size_t colon = own->find(':');
  const std::string name = own->substr(0, colon);
  const std::string workspace = own->substr(colon + 1);
  const auto refuse = [&](const std::string& option) {
    throw Error(
        fmt::format("{} means another stage, and inside `stage run` only '{}' of {} can be reached; nothing was done",
                    option, printable(name), printable(workspace)),
        "drop it, or run this in a terminal outside the sandbox", ExitCode::usage);
  };
  const GlobalOptions& options = context.options();
  if (options.fresh) refuse("--new");
  if (options.name && *options.name != name) refuse("-s " + shell_quoted(*options.name));
  if (options.workspace && !is_within(real_path(context.absolute(*options.workspace)).value_or(""), workspace)) {
    refuse("-C " + shell_quoted(*options.workspace));
  }
}

}  // namespace stage::cli

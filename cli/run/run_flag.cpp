#include "cli/run/run_flag.h"

#include <fmt/core.h>

#include "base/text.h"

namespace stage::cli {

void RunFlag::declare(Arguments& arguments) {
  arguments.option("--run", "RUN", id_, "Which run, if several share the stage");
}

run::LiveRun RunFlag::choose(Context& context, const std::string& start) const {
  const store::Stage& stage = context.stage();
  std::vector<run::LiveRun> runs = run::LiveRun::all_of(stage);
  std::erase_if(runs,
                [&](const run::LiveRun& run) { return !run.id().starts_with(id_.value_or("")) || !run.listens(); });
  if (runs.size() == 1) return runs.front();
  if (runs.empty()) {
    throw Error(
        fmt::format("stage '{}' has no live run{}", stage.name(), id_ ? " named " + printable(*id_) : ""),
        fmt::format("start one:        {}\nsee every stage:  {}list", context.command(start), context.command_start()));
  }
  std::string choices;
  for (const run::LiveRun& run : runs) {
    choices += "--run " + run.id() + " ";
    for (const std::string& word : run.command()) choices += " " + shell_quoted(word);
    choices += "\n";
  }
  throw Error(fmt::format("stage '{}' has {} live runs; name one", stage.name(), runs.size()), choices,
              ExitCode::usage);
}

}  // namespace stage::cli

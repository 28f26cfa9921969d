#include "cli/history/rm_refusals.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "cli/review/status_home.h"
#include "home/home_paths.h"
#include "stager/land/losses.h"
#include "stager/run/home_losses.h"

namespace stage::cli {
namespace {

using stager::OnlyCopy;

constexpr size_t kMostCopiesListed = 20;

std::string describe_copy(const OnlyCopy& copy) {
  const bool is_displaced = copy.kind == OnlyCopy::Kind::displaced;
  if (copy.is_git) return is_displaced ? "commits that an apply took away" : "discarded commits or staged files";
  if (!is_displaced) return "discarded work";
  return "your version from before an apply" + (copy.file.empty() ? "" : ", kept as " + shell_quoted(copy.file));
}

Error refusal_for(const std::vector<OnlyCopy>& copies, const Context& context, const store::Stage& stage,
                  const std::string& forced) {
  std::string lines;
  for (size_t at = 0; at < std::min(copies.size(), kMostCopiesListed); ++at) {
    lines += fmt::format("{}: {}\n", printable(copies[at].path), describe_copy(copies[at]));
  }
  if (copies.size() > kMostCopiesListed) lines += "and more\n";
  const uint64_t undos = std::ranges::max(copies, {}, &OnlyCopy::undos).undos;
  return Error(fmt::format("the undo history of stage '{}' holds the only copy of what follows; nothing was removed",
                           stage.name()),
               fmt::format("{}get it back{}: {}\n{}", lines, undos > 1 ? fmt::format(", with {} runs of", undos) : "",
                           context.command_on(stage.name(), "undo"), forced));
}

std::string how_to_force(Context& context, const store::Stage& stage) {
  return "remove it even so: " + context.command("rm --force " + stage.name());
}

Error refusal_for(const run::HomeLosses& losses, Context& context, const store::Stage& stage) {
  const std::string forced = how_to_force(context, stage);
  if (losses.projects.empty()) {
    const run::Conversation& conversation = *losses.agent_files.unshared;
    const std::string keep = fmt::format("run --profile {} -- true", shell_quoted(conversation.profile));
    return Error(fmt::format("stage '{}' holds the only copy of what {} saved in {}; nothing was removed", stage.name(),
                             printable(conversation.profile), home::shown_in_home(conversation.path)),
                 fmt::format("keep it:           {}\n{}", context.command_on(stage.name(), keep), forced));
  }
  std::string names;
  std::string remedies;
  for (const stager::HomeWork& project : losses.projects) {
    add_to_list(names, describe(project));
    remedies += fmt::format("get it out:        {}\n", way_out(context, stage.name(), project));
  }
  return Error(
      fmt::format("stage '{}' holds the only copy of work in {}; nothing was removed", stage.name(), names),
      fmt::format("see it:            {}\n{}{}", context.command_on(stage.name(), "status --home"), remedies, forced));
}

std::vector<std::string> lines_of(const run::HomeLosses& losses) {
  std::vector<std::string> lines;
  for (const auto* works : {&losses.projects, &losses.other_work}) {
    for (const stager::HomeWork& work : *works) lines.push_back(describe(work));
  }
  const run::AgentFiles& files = losses.agent_files;
  lines.insert(lines.end(), files.secrets.begin(), files.secrets.end());
  if (files.unshared) lines.push_back(home::shown_in_home(files.unshared->path));
  return lines;
}

}  // namespace

std::vector<std::string> require_nothing_lost(Context& context, const store::Stage& stage) {
  const std::string forced = how_to_force(context, stage);
  stager::Losses losses;
  try {
    losses = stager::losses_if_removed(stage, kMostCopiesListed);
  } catch (const Error& error) {
    throw Error(fmt::format("stage '{}' may have changes, and was not removed: {}", stage.name(), error.what()),
                forced);
  }
  if (!losses.only_copies.empty()) throw refusal_for(losses.only_copies, context, stage, forced);
  if (losses.changes == 0) return std::move(losses.leftovers);
  throw Error(fmt::format("stage '{}' has {}; nothing was removed", stage.name(), count_of(losses.changes, "change")),
              fmt::format("see what it holds: {}\n{}", context.command_on(stage.name(), "status"), forced));
}

std::vector<std::string> require_nothing_lost_in_home(Context& context, const store::Stage& stage) {
  run::HomeLosses losses;
  try {
    losses = run::home_losses(stage);
  } catch (const Error& error) {
    throw Error(fmt::format("stage '{}' may have work in its layer over $HOME, and was not removed: {}", stage.name(),
                            error.what()),
                how_to_force(context, stage));
  }
  if (losses.forbid_removal()) throw refusal_for(losses, context, stage);
  return lines_of(losses);
}

std::vector<std::string> what_goes_in_home(const store::Stage& stage) {
  try {
    return lines_of(run::home_losses(stage));
  } catch (const Error& error) {
    return {fmt::format("whatever could not be read: {}", error.what())};
  }
}

}  // namespace stage::cli

#pragma once

#include <string>

#include "cli/context.h"
#include "cli/view/base_flags.h"
#include "stager/run/visit.h"

// What `mount`, `run` and `race` do with the chosen stage before they start a server.
namespace stage::cli {

// Creates the chosen stage on the base that the flags name. False if it exists already, with that base.
bool create_stage(Context& context, const BaseFlags& base);

// A message that names the stage that --new made, or the base of a new pinned stage, or says that a stage with changes
// is resumed. It is empty otherwise. Say it only once the view is mounted, since the mount may still be refused.
std::string opening_notice(Context& context, bool created);

// For a view outside a sandbox: warns, if the workspace is a linked worktree or a submodule, that git there changes the
// real repository.
void warn_of_outside_git(Context& context);

// Keeps the chosen stage mounted for the user, creating and mounting it with default options if need be.
run::Visit visit_view(Context& context, control::Stay stay);

}  // namespace stage::cli

#pragma once

#include <string>

#include "cli/context.h"
#include "cli/view/base_flags.h"

// What `mount`, `run` and `race` do with the chosen stage before they start a server.
namespace stage::cli {

// Throws Error if the workspace is missing, or lies in the state directory.
void require_usable_workspace(const store::Stage& stage);

// Requires that, and creates the chosen stage on that base. False if it exists.
bool create_stage(Context& context, const BaseFlags& base);

// The name of a stage that --new made, the base of a new pinned one, or that one with changes is resumed; else empty.
// Say it only once the view is there, for it may yet be refused.
std::string opening_notice(Context& context, bool created);

// For a view outside a sandbox, if the workspace is a linked worktree or a submodule.
void warn_of_outside_git(Context& context);

}  // namespace stage::cli

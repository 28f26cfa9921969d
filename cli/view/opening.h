#pragma once

#include <string>

#include "cli/context.h"

// What `mount`, `run` and `race` do with the chosen stage before they start a server.
namespace stage::cli {

// Throws Error if the workspace is missing, or lies in the state directory.
void require_usable_workspace(const store::Stage& stage);

// Requires that, and creates the stage. False if it exists.
bool create_stage(const store::Stage& stage);

// The name of a stage that --new made, or that one with changes is resumed; else empty. Say it only once the view is
// there, for it may yet be refused.
std::string opening_notice(Context& context, bool created);

}  // namespace stage::cli

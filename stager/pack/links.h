#pragma once

#include "stager/pack/format/views.h"
#include "store/stage.h"

// Both functions refuse the pack if it has a symlink that may lead out of the workspace.
namespace stage::pack {

// Checks the symlinks of every view, by their targets alone.
void require_inner_links(const Bases& bases);
// Checks the present view of the stage that was just made. There a symlink may lead out through one of the base's, or
// because its directory has moved.
void require_inner_links(const store::Stage& stage);

}  // namespace stage::pack

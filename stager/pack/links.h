#pragma once

#include "stager/pack/format/views.h"
#include "store/stage.h"

// Both refuse a symlink that may lead out of the workspace.
namespace stage::pack {

// By their targets alone, in every view.
void require_inner_links(const Bases& bases);
// In the present view of a stage that was just made, where one may lead through a link of the base's, or have come
// along with a moved directory.
void require_inner_links(const store::Stage& stage);

}  // namespace stage::pack

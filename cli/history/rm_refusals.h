#pragma once

#include <string>
#include <vector>

#include "cli/context.h"
#include "store/stage.h"

// What `rm` says when removing a stage would lose work.
namespace stage::cli {

// Throws Error if the stage has changes that have not landed, or its undo history has the only copy of something.
// Returns the untracked paths that go with a stage whose commits have all landed.
std::vector<std::string> require_nothing_lost(Context& context, const store::Stage& stage);
// Throws Error if a project or a conversation would go with the layer over $HOME. Returns the lesser work that goes.
std::vector<std::string> require_nothing_lost_in_home(Context& context, const store::Stage& stage);
// All that goes with the layer over $HOME, for `rm --force`. It never throws.
std::vector<std::string> what_goes_in_home(const store::Stage& stage);

}  // namespace stage::cli

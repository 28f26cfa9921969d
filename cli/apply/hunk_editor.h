#pragma once

#include <optional>
#include <string>

#include "stager/diff/hunks.h"

namespace stage::cli {

// Lets the user edit a hunk in $VISUAL or $EDITOR. The result points into `text`. It returns nothing if the user
// deletes everything. It also returns nothing, and says why, if the editor fails or the edited hunk no longer fits the
// file.
std::optional<stager::Hunk> edit_hunk(const stager::Hunk& hunk, std::string& text);

}  // namespace stage::cli

#pragma once

#include <optional>
#include <string>

#include "stager/diff/hunks.h"

namespace stage::cli {

// Has the user edit a hunk in $VISUAL or $EDITOR. The result points into `text`. Nothing if the user empties it;
// nor, after saying why, if the editor fails or the result starts from other lines than the hunk does.
std::optional<stager::Hunk> edit_hunk(const stager::Hunk& hunk, std::string& text);

}  // namespace stage::cli

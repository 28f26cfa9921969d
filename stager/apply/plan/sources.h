#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "stager/apply/plan/decisions.h"

namespace stage::stager {

// Chooses where a target's new file comes from: a link to an inode of the workspace if one will do, else a new inode.
// Its bytes are `merged` if set, else those of the workspace path `followed`, else the record's.
Source choose_source(const Target& target, const Targets& targets, const TargetSet& selected, const Image& image,
                     std::optional<std::string_view> followed, std::optional<std::string> merged);

}  // namespace stage::stager

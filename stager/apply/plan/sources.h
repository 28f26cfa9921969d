#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "stager/apply/plan/decisions.h"

namespace stage::stager {

// Where the entry that is to be `image` at a target comes from: an inode of the workspace if one will do, else a new
// one. Its bytes are `merged`, else those of the workspace at `followed`, else the record's.
Source choose_source(const Target& target, const Targets& targets, const TargetSet& selected, const Image& image,
                     std::optional<std::string_view> followed, std::optional<std::string> merged);

}  // namespace stage::stager

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stager/run/throwaway.h"

namespace stage::run {

// A throwaway fork of `source`, as it is now or was at a mark, on the base that `revision` names. Throws Error, with
// ExitCode::conflict, if its work does not merge there.
std::unique_ptr<Throwaway> pinned_copy(const store::Stage& source, std::optional<uint32_t> mark,
                                       const std::string& revision, const std::vector<std::string>& held, Say say);

}  // namespace stage::run

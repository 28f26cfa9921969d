#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stage::run {

// "Bash: make test" or "Edit: src/db.py", from the JSON that an agent gives a hook. Nothing if it is not a
// JSON object.
std::optional<std::string> hook_label(std::string_view input);

}  // namespace stage::run

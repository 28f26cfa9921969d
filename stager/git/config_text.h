#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stage::stager {

// The last value that a config file gives to `name`, which is in lower case, in any section. It follows no include, so
// it is only for what git itself writes there, such as objectformat. It is safe for a staged file.
std::optional<std::string> value_in_config(std::string_view config, std::string_view name);

}  // namespace stage::stager

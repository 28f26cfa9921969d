#pragma once

#include <string_view>

namespace stage::home {

// True if `login` looks like `other` after a logout or a failed refresh: it is JSON that has lost its tokens or has one
// of them blanked, and has no new one.
bool is_logged_out(std::string_view login, std::string_view other);

}  // namespace stage::home

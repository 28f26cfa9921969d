#pragma once

#include <string_view>

namespace stage::home {

// True if `login` is what an agent leaves of `other` when it logs out, or when its refresh is turned down: JSON that
// has lost its tokens, or has one of them blanked, and brings no new one.
bool is_logged_out(std::string_view login, std::string_view other);

}  // namespace stage::home

#pragma once

#include <string>
#include <vector>

namespace stage::home {

// Checks a SQLite database that holds an agent's settings beside its conversations, before it replaces the real one.
// Throws Error if `staged` has a trigger, a view, or a row found by `queries` that `real` lacks. `real` need not exist,
// and a missing table has no rows. `staged` is a private copy, and untrusted.
void require_no_new_settings(const std::string& staged, const std::string& real,
                             const std::vector<std::string>& queries);

}  // namespace stage::home

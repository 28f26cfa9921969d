#pragma once

#include <string>
#include <vector>

namespace stage::home {

// For a SQLite database that holds settings beside its conversations. Throws Error unless the one at `real`, which need
// not exist, has each row that the queries find in the one at `staged`, and each of its triggers and views. A table
// that is missing has no rows. `staged` is a private copy, and untrusted.
void require_no_new_settings(const std::string& staged, const std::string& real,
                             const std::vector<std::string>& queries);

}  // namespace stage::home

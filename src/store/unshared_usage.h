#pragma once

#include <cstdint>
#include <string>

namespace stage::store {

// The bytes on disk that removing a tree would free. A file with another hard link does not count: the state directory
// links to git objects and large files that the workspace has too.
uint64_t unshared_disk_usage(const std::string& path);

}  // namespace stage::store

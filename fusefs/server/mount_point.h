#pragma once

#include <string>

namespace stage::fusefs {

// Makes the directory if it is missing. Throws Error unless it is empty, ours to use, and no mount point already.
void prepare_mount_point(const std::string& path);

}  // namespace stage::fusefs

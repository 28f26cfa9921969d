#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace stage {

// Produces a file's bytes by passing them, piece by piece, to its argument.
using FileWriter = std::function<void(const std::function<void(std::string_view)>& sink)>;

// Writes a file that the user named, as with -o. A regular file appears whole or not at all, and with `durable` it is
// on disk when this returns. A pipe or a device is written directly.
void write_output_file(const std::string& typed, bool durable, const FileWriter& write);

}  // namespace stage

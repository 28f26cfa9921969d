#pragma once

#include <string>
#include <string_view>
#include <vector>

// Paths are raw bytes. A path in a workspace has no leading or trailing slash, and the root is "".
namespace stage {

// One component of a path. It borrows its bytes.
class Name : public std::string_view {
 public:
  constexpr explicit Name(std::string_view text) : std::string_view(text) {}
};

std::string join(std::string_view directory, std::string_view rest);
// "a/b" gives "a", "a" gives "", and "/a" gives "/".
std::string_view parent_of(std::string_view path);
Name name_of(std::string_view path);
std::vector<Name> components_of(std::string_view path);
// True for the directory itself and for everything under it.
bool is_within(std::string_view path, std::string_view directory);
// What follows `directory` in a path that is within it.
std::string_view relative_to(std::string_view path, std::string_view directory);
// Resolves ".", ".." and repeated slashes in an absolute path without asking the file system.
std::string normalize(std::string_view absolute);
// Whether a directory entry could have this name: it is not empty, "." or "..", and has no slash or NUL.
bool is_valid_name(std::string_view name);

}  // namespace stage

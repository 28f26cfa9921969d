#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// Constants and helpers for git's formats that many files need.
namespace stage::stager {

constexpr size_t kShortId = 7;                   // digits of an abbreviated object id
constexpr uint32_t kSubmoduleMode = 0160000;     // the mode of a submodule in a tree or an index
constexpr std::string_view kSymbolic = "ref: ";  // the start of the value of a symbolic ref

inline std::string first_line(std::string_view text) {
  return std::string(text.substr(0, text.find('\n')));
}

// A whole SHA-1 or SHA-256 id, in hexadecimal. A staged ref may hold anything, so check its value with this before
// passing it to git, which could take it for an option or an expression.
inline bool is_object_id(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

}  // namespace stage::stager

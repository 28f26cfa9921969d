#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <vector>

// The syntax of patterns: gitignore's, with ASCII letters in lower case.
namespace stage::policy {

constexpr size_t kLongestPattern = 4096;

constexpr char lower_byte(char byte) {
  return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
}

// One byte out of a set or, if it repeats, any number of them.
struct Atom {
  std::bitset<256> bytes;
  bool repeats = false;
};

// What stands between two slashes.
struct Segment {
  enum class Kind { literal, glob, any_depth };

  Kind kind = Kind::literal;
  std::string name;         // of a literal
  std::vector<Atom> atoms;  // of a glob
};

// Anchored at the root. It never ends in an `any_depth`, and has no two in a row.
struct Pattern {
  std::vector<Segment> segments;
  bool only_directories = false;
};

// Throws Error with the cause. A pattern that git would accept and never match is refused, since a rule that silently
// does nothing protects nothing.
Pattern parse_pattern(std::string_view text);

}  // namespace stage::policy

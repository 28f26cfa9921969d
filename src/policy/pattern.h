#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <vector>

// Parses patterns. The syntax is gitignore's, and ASCII letters are converted to lower case.
namespace stage::policy {

constexpr size_t kLongestPattern = 4096;

constexpr char lower_byte(char byte) {
  return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
}

// Matches one byte out of a set or, if it repeats, any number of them.
struct Atom {
  std::bitset<256> bytes;
  bool repeats = false;
};

// The part of a pattern between two slashes.
struct Segment {
  enum class Kind { literal, glob, any_depth };

  Kind kind = Kind::literal;
  std::string name;         // for Kind::literal
  std::vector<Atom> atoms;  // for Kind::glob
};

// A parsed pattern, anchored at the root. It never ends in an `any_depth` segment, and has no two of those in a row.
struct Pattern {
  std::vector<Segment> segments;
  bool only_directories = false;
};

// Throws Error, with the reason, for a bad pattern. One that git would accept and never match is refused too, since a
// rule that silently does nothing protects nothing.
Pattern parse_pattern(std::string_view text);

}  // namespace stage::policy

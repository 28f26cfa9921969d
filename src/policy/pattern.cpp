#include "policy/pattern.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.h"
#include "base/text.h"

namespace stage::policy {
namespace {

using ByteSet = std::bitset<256>;

struct NamedClass {
  std::string_view name;
  int (*holds)(int);
};

constexpr std::array<NamedClass, 12> kNamedClasses{{{"alnum", isalnum},
                                                    {"alpha", isalpha},
                                                    {"blank", isblank},
                                                    {"cntrl", iscntrl},
                                                    {"digit", isdigit},
                                                    {"graph", isgraph},
                                                    {"lower", islower},
                                                    {"print", isprint},
                                                    {"punct", ispunct},
                                                    {"space", isspace},
                                                    {"upper", isupper},
                                                    {"xdigit", isxdigit}}};

bool skip(std::string_view& rest, std::string_view start) {
  if (!rest.starts_with(start)) return false;
  rest.remove_prefix(start.size());
  return true;
}

unsigned char take_byte(std::string_view& rest) {
  if (skip(rest, "\\") && rest.empty()) throw Error("it ends in a backslash", "double it to match a backslash");
  const char byte = rest[0];
  rest.remove_prefix(1);
  return byte;
}

// If `rest` starts with a class such as "[:digit:]", consumes it, adds its bytes to `set` and returns true.
bool take_named_class(std::string_view& rest, ByteSet& set) {
  if (!rest.starts_with("[:")) return false;
  const size_t end = rest.find(']');
  if (end == std::string_view::npos || end < 3 || rest[end - 1] != ':') return false;
  const std::string_view name = rest.substr(2, end - 3);
  const auto* found =
      std::find_if(kNamedClasses.begin(), kNamedClasses.end(), [&](const auto& named) { return named.name == name; });
  if (found == kNamedClasses.end()) {
    throw Error(fmt::format("[:{}:] is not a character class", printable(name)), "see: man stage-policy");
  }
  for (int byte = 0; byte < 0x80; ++byte) set[byte] = set[byte] || found->holds(byte) != 0;
  rest.remove_prefix(end + 1);
  return true;
}

// Consumes a bracket expression. `rest` starts after the "[".
ByteSet take_set(std::string_view& rest) {
  const bool negated = skip(rest, "!") || skip(rest, "^");
  ByteSet set;
  do {
    if (rest.empty()) throw Error("a [ is never closed", "close it with ], or write \\[ to match a bracket");
    if (take_named_class(rest, set)) continue;
    const unsigned char first = take_byte(rest);
    const bool is_range = rest.size() > 1 && !rest.starts_with("-]") && skip(rest, "-");
    const unsigned char last = is_range ? take_byte(rest) : first;
    if (last < first) throw Error("a range runs backwards", "write the lower end first, as in [a-z]");
    for (unsigned byte = first; byte <= last; ++byte) set.set(byte);
  } while (!skip(rest, "]"));
  for (char letter = 'A'; letter <= 'Z'; ++letter) {
    if (set[letter]) set.set(lower_byte(letter));
  }
  return negated ? ~set : set;
}

// Consumes one segment, and the slash after it.
Segment take_segment(std::string_view& rest) {
  Segment segment;
  size_t stars = 0;
  while (!rest.empty() && !skip(rest, "/") && !skip(rest, "\\/")) {
    if (skip(rest, "*")) {
      ++stars;
      if (segment.atoms.empty() || !segment.atoms.back().repeats) segment.atoms.push_back({~ByteSet(), true});
    } else if (skip(rest, "?")) {
      segment.atoms.push_back({~ByteSet()});
    } else if (skip(rest, "[")) {
      segment.atoms.push_back({take_set(rest)});
    } else {
      segment.name += lower_byte(static_cast<char>(take_byte(rest)));
      segment.atoms.push_back({ByteSet().set(static_cast<unsigned char>(segment.name.back()))});
    }
  }
  if (stars > 1 && segment.atoms.size() == 1) return {Segment::Kind::any_depth};
  if (segment.name.size() != segment.atoms.size()) return {Segment::Kind::glob, {}, std::move(segment.atoms)};
  if (segment.name.empty() || segment.name == "." || segment.name == "..") {
    throw Error("no path has an empty, '.' or '..' part", "write the path from the top of the workspace, or * for all");
  }
  return {Segment::Kind::literal, std::move(segment.name)};
}

std::string_view without_trailing_spaces(std::string_view text) {
  size_t end = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != ' ') end = (text[at] == '\\' ? ++at : at) + 1;
  }
  return text.substr(0, end);
}

}  // namespace

Pattern parse_pattern(std::string_view text) {
  if (text.size() > kLongestPattern) throw Error("it is longer than the limit of 4,096 bytes", "make it shorter");
  if (text.find('\0') != std::string_view::npos) throw Error("no name holds a NUL byte", "remove it");
  if (text.starts_with('!')) {
    throw Error("a leading ! is not an exception here",
                "use an `allow` rule, or write \\! to match a name that starts with !");
  }
  text = without_trailing_spaces(text);
  if (text.empty()) throw Error("it is empty", "remove it, or write * for everything");

  Pattern pattern;
  pattern.only_directories = text.ends_with('/');
  const bool anchored = text.find('/') < text.size() - 1;
  if (!anchored) pattern.segments.push_back({Segment::Kind::any_depth});
  if (!skip(text, "/")) skip(text, "./");
  do {
    Segment segment = take_segment(text);
    const bool repeats_depth = segment.kind == Segment::Kind::any_depth && !pattern.segments.empty() &&
                               pattern.segments.back().kind == Segment::Kind::any_depth;
    if (!repeats_depth) pattern.segments.push_back(std::move(segment));
  } while (!text.empty());
  // A match also covers what is under it, so "a/**" is the same as "a/*".
  if (pattern.segments.back().kind == Segment::Kind::any_depth) {
    pattern.segments.back() = {Segment::Kind::glob, {}, {{~ByteSet(), true}}};
  }
  return pattern;
}

}  // namespace stage::policy

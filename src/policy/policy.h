#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.h"

namespace stage::policy {

// From the mildest to the strictest, so that verdicts compare; `guard` is no verdict.
enum class Class : uint8_t { none, allow, warn, readonly, ask, deny, guard };

std::string_view name_of(Class rule_class);

struct Rule {
  Class rule_class = Class::none;
  std::string id;  // "fs.deny.3"
  std::string pattern;
  std::string source;  // a file's path, "default" or the flag
  int line = 0;        // 0 if it is not from a file

  bool operator==(const Rule&) const = default;
};

// Every rule in force, in the order of its sources.
using Rules = std::vector<Rule>;

constexpr std::string_view kDefaultSource = "default";
// As a default `guard` rule, it spares what git changes in everyday work.
constexpr std::string_view kGitDirectoryPattern = "**/.git";
bool is_git_rule(const Rule& rule);

// "default", "--deny" or "/home/me/policy.json:3"; not yet printable.
std::string origin_of(const Rule& rule);
// The pattern that matches this path, what is under it, and nothing else but other letter case.
std::string pattern_for(std::string_view path);

// Numbers the rule within its class. A bad pattern is a usage error.
void add_rule(Rules& rules, Class rule_class, std::string pattern, std::string source, int line = 0);
// For storing rules and for sending them to a server.
std::string encode_rules(const Rules& rules);
Rules decode_rules(std::string_view bytes);

struct Verdict {
  Class winner = Class::none;
  // Every matching rule of the winning class, as indices into the Rules.
  std::vector<uint32_t> rules;
  // A `readonly` rule matches and no `allow` does, even if `ask` wins: no answer makes the path writable.
  bool readonly = false;
  // A `deny`, `ask` or `warn` rule matches and no `allow` does: each lookup must reach the server.
  bool watched = false;
  // `deny` wins here, but an `allow` rule could match something below. If this is a directory, it must be possible to
  // pass through it (lookup, getattr, access), or the exception could never be reached.
  bool exception_below = false;
};

// Where matching stands after some path. Positions are shared and last as long as their Matcher: if two paths have
// the same one, so has every name under them.
struct Position {
  Verdict verdict;
};

// All rules but `guard`, matched one name at a time. Thread-safe; a step that is not the first of its kind takes no
// lock, and its cost does not follow the number of rules.
class Matcher {
 public:
  explicit Matcher(const Rules& rules);
  ~Matcher();

  const Position& root() const;
  // A pattern with a trailing slash matches only if `is_directory`.
  const Position& step(const Position& parent, Name name, bool is_directory) const;
  const Position& walk(std::string_view path, bool is_directory) const;
  // False if no pattern ends in a slash, so that `is_directory` never matters.
  bool minds_directories() const;

 private:
  struct Automaton;
  std::unique_ptr<Automaton> automaton_;
};

// The `guard` rules, which `allow` does not lift. Thread-safe.
class Guards {
 public:
  explicit Guards(const Rules& rules);
  ~Guards();

  // Covers the default rules for what is inside git directories too. Ask about a path of the git volume as ".git/PATH".
  bool holds(std::string_view path, bool is_directory) const { return !rules_for(path, is_directory).empty(); }
  // The rules that hold it, as indices into the Rules.
  std::vector<uint32_t> rules_for(std::string_view path, bool is_directory) const;

 private:
  struct Patterns;
  std::unique_ptr<Patterns> patterns_;
};

}  // namespace stage::policy

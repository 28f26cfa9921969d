#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.h"

namespace stage::policy {

// The classes of rules, from the mildest to the strictest, so that verdicts can be compared. `guard` is never a
// verdict.
enum class Class : uint8_t { none, allow, warn, readonly, ask, deny, guard };

std::string_view name_of(Class rule_class);

struct Rule {
  Class rule_class = Class::none;
  std::string id;  // such as "fs.deny.3"
  std::string pattern;
  std::string source;  // a file's path, "default" or the flag
  int line = 0;        // 0 if it is not from a file

  bool operator==(const Rule&) const = default;
};

// Every rule in force, in the order of its sources.
using Rules = std::vector<Rule>;

constexpr std::string_view kDefaultSource = "default";
// As a default `guard` rule, this pattern spares the files that git changes in everyday work.
constexpr std::string_view kGitDirectoryPattern = "**/.git";
bool is_git_rule(const Rule& rule);

// Returns where a rule came from: "default", "--deny" or "/home/me/policy.json:3". It is not escaped for a terminal.
std::string origin_of(const Rule& rule);
// Returns a pattern that matches only this path, in any letter case, and what is under it.
std::string pattern_for(std::string_view path);

// Appends a rule, and gives it the next id of its class. Throws a usage error for a bad pattern.
void add_rule(Rules& rules, Class rule_class, std::string pattern, std::string source, int line = 0);
// These serialize rules, to store them or to send them to a server.
std::string encode_rules(const Rules& rules);
Rules decode_rules(std::string_view bytes);

struct Verdict {
  Class winner = Class::none;
  // Every matching rule of the winning class, as indices into the Rules.
  std::vector<uint32_t> rules;
  // True if a `readonly` rule matches and no `allow` does. It is set even if `ask` wins, since no answer makes the path
  // writable.
  bool readonly = false;
  // True if a `deny`, `ask` or `warn` rule matches and no `allow` does. Each lookup must then reach the server.
  bool watched = false;
  // True if `deny` wins here, but an `allow` rule could match something below. If this is a directory, programs must be
  // able to pass through it (lookup, getattr, access), or the exception could never be reached.
  bool exception_below = false;
};

// The state of matching after some path. Positions are shared, and last as long as their Matcher. If two paths have the
// same one, so do equal names under them.
struct Position {
  Verdict verdict;
};

// Matches paths against all rules but `guard`, one name at a time. Thread-safe. A step that has been made before takes
// no lock, and its cost does not depend on the number of rules.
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

// Matches paths against the `guard` rules, which `allow` does not lift. Thread-safe.
class Guards {
 public:
  explicit Guards(const Rules& rules);
  ~Guards();

  // True if a guard holds the path, including the default rule for git directories. Give a path of the git volume as
  // ".git/PATH".
  bool holds(std::string_view path, bool is_directory) const { return !rules_for(path, is_directory).empty(); }
  // Returns the rules that hold the path, as indices into the Rules.
  std::vector<uint32_t> rules_for(std::string_view path, bool is_directory) const;

 private:
  struct Patterns;
  std::unique_ptr<Patterns> patterns_;
};

}  // namespace stage::policy

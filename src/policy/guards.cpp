#include <algorithm>
#include <initializer_list>
#include <mutex>
#include <span>
#include <utility>

#include "base/containers.h"
#include "base/text.h"
#include "policy/path_automaton.h"
#include "policy/policy.h"
#include "policy/sources.h"

namespace stage::policy {
namespace {

// The components of a path below a git directory, in lower case.
using Names = std::span<const Name>;

// True for a file that makes git read objects from another directory.
bool is_list_of_alternates(std::string_view name) {
  return name == "alternates" || name == "http-alternates";
}

// True for what git writes in everyday work, which needs no guard: objects, refs, logs, the index, HEAD, and the state
// of merges and rebases.
bool is_everyday_state(Names names, bool is_directory) {
  std::string_view top = names[0];
  if (top == "info") return names.size() == 1 ? is_directory : names.size() == 2 && names[1] == "refs";
  if (top == "objects" && names.size() > 2 && names[1] == "info" && is_list_of_alternates(names[2])) return false;
  if (top == "lfs") return names.size() == 1 ? is_directory : is_one_of(names[1], {"objects", "tmp", "incomplete"});
  if (is_one_of(top,
                {"objects", "refs", "reftable", "logs", "rebase-merge", "rebase-apply", "sequencer", "rr-cache"})) {
    return true;
  }
  if (names.size() > 1) return false;
  if (top.ends_with(".lock")) top.remove_suffix(std::string_view(".lock").size());
  return is_one_of(top, {"head", "index", "packed-refs", "packed-refs.new", "shallow", "auto_merge", "squash_msg",
                         "gc.log", "gc.pid"}) ||
         top.ends_with("_head") || top.ends_with("_editmsg") || top.starts_with("merge_") ||
         top.starts_with("bisect_") || top.starts_with("sharedindex.") || top.starts_with("index.stash.") ||
         top.starts_with("next-index-");
}

// True if a path under `modules` or `worktrees` is guarded. `names` starts with the name of the submodule or worktree.
// A submodule's name may have slashes and parts such as "logs", so we cannot tell where its git directory starts. A
// path is guarded if it would be a hook or a setting for any possible start.
bool is_held_in_nested_directory(Names names, bool is_directory) {
  bool is_state = false;
  for (size_t at = 1; at < names.size(); ++at) {
    const Names rest = names.subspan(at);
    if (rest.size() > 1 && rest[0] == "refs" && is_one_of(rest[1], {"heads", "tags", "remotes"})) return false;
    if (rest[0] == "hooks" && (rest.size() > 1 || !is_directory)) return true;
    is_state = is_state || is_everyday_state(rest, is_directory);
  }
  if (is_directory) return false;
  return !is_state || is_list_of_alternates(names.back()) ||
         is_one_of(names.back(), {"config", "config.worktree", "commondir", "gitdir", "attributes"});
}

bool is_held_in_git_directory(Names names, bool is_directory) {
  if (names.empty()) return !is_directory;
  if (is_one_of(names[0], {"modules", "worktrees"})) return is_held_in_nested_directory(names.subspan(1), is_directory);
  return !is_everyday_state(names, is_directory);
}

bool is_held_by_git_rule(std::string_view path, bool is_directory) {
  if (path.find('.') == std::string_view::npos) return false;
  const std::string lower = lower_case(path);
  if (lower.find(".git") == std::string::npos) return false;
  const std::vector<Name> names = components_of(lower);
  for (size_t at = 0; at < names.size(); ++at) {
    if (names[at] == ".git" && is_held_in_git_directory(Names(names).subspan(at + 1), is_directory)) return true;
  }
  return false;
}

}  // namespace

bool is_git_rule(const Rule& rule) {
  return is_default_guard(rule) && rule.pattern == kGitDirectoryPattern;
}

struct Guards::Patterns {
  explicit Patterns(const Rules& rules)
      : automaton(rules, [](const Rule& rule) { return rule.rule_class == Class::guard && !is_git_rule(rule); }) {
    const auto found = std::find_if(rules.begin(), rules.end(), is_git_rule);
    if (found != rules.end()) git_rule = found - rules.begin();
  }

  // Matches a path, starting from the deepest directory that it shares with the previous one. So sorted paths cost the
  // same at any depth.
  const Position& walk(std::string_view path, bool is_directory) {
    const std::lock_guard lock(mutex);
    if (path.empty() || path.starts_with('/') || path.ends_with('/')) return automaton.walk(path, is_directory);
    const std::string_view parent = parent_of(path);
    const auto is_on_the_way = [&](const auto& level) {
      return is_within(parent, std::string_view(directory).substr(0, level.first));
    };
    way.erase(std::partition_point(way.begin(), way.end(), is_on_the_way), way.end());
    directory = parent;
    const Position* position = way.empty() ? &automaton.root() : way.back().second;
    for (size_t start = way.empty() ? 0 : way.back().first + 1; start < parent.size(); start = way.back().first + 1) {
      const size_t end = std::min(parent.find('/', start), parent.size());
      position = &automaton.step(*position, Name(parent.substr(start, end - start)), true);
      way.emplace_back(end, position);
    }
    return automaton.step(*position, stage::name_of(path), is_directory);
  }

  PathAutomaton automaton;
  std::mutex mutex;  // guards the next two
  std::string directory;
  // For each component of `directory`, its end offset and its Position.
  std::vector<std::pair<size_t, const Position*>> way;
  std::optional<uint32_t> git_rule;
};

Guards::Guards(const Rules& rules) : patterns_(std::make_unique<Patterns>(rules)) {}

Guards::~Guards() = default;

std::vector<uint32_t> Guards::rules_for(std::string_view path, bool is_directory) const {
  std::vector<uint32_t> rules = patterns_->walk(path, is_directory).verdict.rules;
  if (patterns_->git_rule && is_held_by_git_rule(path, is_directory)) rules.insert(rules.begin(), *patterns_->git_rule);
  return rules;
}

}  // namespace stage::policy

#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "base/hash.h"
#include "policy/glob_set.h"
#include "policy/policy.h"

namespace stage::policy {

// Matches paths against many patterns, one name at a time. The patterns form a trie of segments, and a state is a set
// of its nodes together with the verdict so far. A step first reduces the name to its "kind", which says what segments
// it matches. It then follows a transition that is cached for that state and kind. So memory grows with the
// patterns, and not with the names.
class PathAutomaton {
 public:
  PathAutomaton(const Rules& rules, const std::function<bool(const Rule&)>& wanted);

  const Position& root() const { return *root_; }
  const Position& step(const Position& parent, Name name, bool is_directory);
  const Position& walk(std::string_view path, bool is_directory);
  bool minds_directories() const { return minds_directories_; }

 private:
  using Ids = GlobSet::Ids;

  struct Ending {
    uint32_t rule;
    Class rule_class;
    bool only_directories;
  };
  struct Node {
    std::vector<Ending> endings;
    uint32_t any_depth = 0;  // the child that "**" leads to; 0 for none
    bool loops = false;      // true if "**" leads to this node
    bool has_children = false;
    bool leads_to_allow = false;
  };
  struct State : Position {
    Ids nodes;
    // The transition for a name that matches no segment, as most names do.
    mutable std::atomic<const State*> otherwise = nullptr;
  };
  struct Transition {
    const State* from;
    uint64_t input;
    const State* to;
    const Transition* next;  // the next one in the same hash bucket
  };

  void add(const Pattern& pattern, const Ending& ending);
  uint32_t child_of(uint32_t node, const Segment& segment);
  void enter(uint32_t node, Ids& nodes) const;
  const State& step_in_lower_case(const State& from, std::string_view name, bool is_directory);
  size_t place_of(std::string_view name) const { return hash64(name) & (literal_hashes_.size() - 1); }
  const State& step_unmatched(const State& from);
  // The caller of these two must hold mutex_.
  const State& compute(const State& from, const Ids& segments, bool is_directory);
  const State& intern(Verdict verdict, Ids nodes);

  // These are immutable after construction.
  std::vector<Node> nodes_{1};
  std::unordered_map<uint64_t, uint32_t> children_;  // by node and segment
  StringMap<uint32_t> literals_;                     // the segment for each name
  // A filter for literals_ that fits the cache, and rules out most names.
  std::vector<bool> literal_hashes_;
  uint32_t segments_ = 0;
  bool minds_directories_ = false;
  const State* root_ = nullptr;

  GlobSet globs_;
  std::mutex mutex_;
  StringMap<State> states_;                              // guarded by mutex_
  std::deque<Transition> transitions_;                   // guarded by mutex_
  std::vector<std::atomic<const Transition*>> buckets_;  // written under mutex_, read without
};

}  // namespace stage::policy

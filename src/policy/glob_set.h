#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "policy/pattern.h"

namespace stage::policy {

// Matches one name against many globs at once. The globs form a trie, which is a nondeterministic automaton. Its
// deterministic states are built lazily, as names need them, so a byte costs one load however many globs there are.
class GlobSet {
 public:
  using Ids = std::vector<uint32_t>;  // sorted

  // Adds a glob, and returns `id`, or the id of an equal glob that is there already. Not thread-safe, and not allowed
  // after seal().
  uint32_t add(std::span<const Atom> atoms, uint32_t id);
  void seal();

  // Returns the globs that match a name, which must be in lower case.
  Ids matching(std::string_view name) const;
  // Returns a number that stands for the set that matching() would return: the name's "kind". It is 0 for the empty
  // set. Returns nullopt if that needs a new state and their memory is used up; a few globs can have exponentially many
  // states.
  std::optional<uint32_t> kind_of(std::string_view name);

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Node {
    uint32_t set = kNone;  // the bytes that lead here, as an index into sets_; kNone after a star
    uint32_t first_child = kNone;
    uint32_t sibling = kNone;
    uint32_t star = kNone;  // the child that a star leads to
    uint32_t id = kNone;    // the id of the glob that ends here
  };
  struct State {
    const Ids* nodes;
    uint32_t kind;
    std::vector<std::atomic<State*>> next;  // the transitions, indexed by column_of_[byte]
  };

  uint32_t child_of(uint32_t node, const Atom& atom);
  void enter(uint32_t node, Ids& nodes) const;
  Ids start() const;
  Ids advance(const Ids& nodes, unsigned char byte) const;
  Ids globs_ending_at(const Ids& nodes) const;
  State* extend(State& state, unsigned char byte);
  State* intern(Ids nodes);

  // These are immutable after seal().
  std::vector<Node> nodes_{1};
  std::vector<std::bitset<256>> sets_;
  std::unordered_map<std::bitset<256>, uint32_t> set_numbers_;
  std::array<uint8_t, 256> column_of_{};  // bytes that no glob tells apart share a column
  size_t columns_ = 1;
  State* start_ = nullptr;

  std::mutex mutex_;
  std::map<Ids, State> states_;    // guarded by mutex_; a state's `next` is written under it and read without
  std::map<Ids, uint32_t> kinds_;  // guarded by mutex_
  std::atomic<size_t> bytes_used_ = 0;
};

}  // namespace stage::policy

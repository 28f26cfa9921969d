#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "stager/apply/commit/scratch.h"

namespace stage::stager {

// Carries out the moves of a prepared plan, or takes them back. It keeps no log: how far a move has come can be seen
// from its slots, so taking back works after a kill, and again after a kill of its own.
class Mover {
 public:
  Mover(const Plan& plan, const Roots& roots, const Scratch& scratch);

  // Throws ConcurrentChange if anything that it displaces is not as planned.
  void advance();
  // What the user has saved over a move since stays. Returns the indices of the moves that have left something in a
  // slot which exists nowhere else.
  std::vector<size_t> take_back();

  // The slot that holds what the move at `index` has displaced, if it has.
  std::optional<std::string> displaced_slot(size_t index) const;

 private:
  struct Action {
    size_t index;
    bool places;  // else it clears the path
  };

  void unlock_directories() const;
  void set_attributes(bool forward) const;
  void clear(size_t index);
  void place(size_t index);
  void expect_before(const PlannedMove& move, int parent);
  void verify_displaced(size_t index) const;
  void unclear(size_t index) const;
  void unplace(size_t index) const;
  std::optional<layer::Version> stat_slot(const PlannedMove& move, const std::string& slot) const;

  const Plan& plan_;
  const Roots& roots_;
  const Scratch& scratch_;
  std::vector<Action> actions_;
  std::optional<size_t> begun_;           // how many actions; unknown after a kill
  std::unordered_set<uint64_t> touched_;  // the inodes whose ctime we have moved ourselves
};

}  // namespace stage::stager

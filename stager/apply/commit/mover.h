#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "stager/apply/commit/scratch.h"

namespace stage::stager {

// Carries out the moves of a prepared plan, or takes them back. It keeps no log, because the slots show how far each
// move has come. So taking back works after a kill, and also after a kill during that.
class Mover {
 public:
  Mover(const Plan& plan, const Roots& roots, const Scratch& scratch);

  // Makes all moves. Throws ConcurrentChange if a file that it displaces is not the version that was planned for.
  void advance();
  // Takes the moves back, but keeps any file that the user has saved over one since. Returns the indices of the moves
  // whose slot now holds the only copy of a file.
  std::vector<size_t> take_back();

  // The slot that holds what the move at `index` has displaced, if it has.
  std::optional<std::string> displaced_slot(size_t index) const;

 private:
  struct Action {
    size_t index;
    bool places;  // true to put the new entry at the path, false to remove the old one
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
  std::optional<size_t> begun_;           // how many actions have been carried out; unknown after a kill
  std::unordered_set<uint64_t> touched_;  // the inodes whose ctime our own calls have changed
};

}  // namespace stage::stager

#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "data/data_store.h"
#include "state/transaction.h"

namespace stage::stager {

// The parts of a workspace's data store that its stages still need.
struct References {
  struct InArea {
    std::set<uint32_t> files;
    std::map<uint64_t, uint64_t> packed;  // the end of each stretch of the pack, by its start
    // Files that only removed marks needed. They are frozen, so they can be freed even while the area's writer lives.
    std::set<uint32_t> retired;
  };

  std::map<uint32_t, InArea> areas;
  std::set<std::string> kept;  // the paths of the needed copies in `kept/`
  // If set, data that a journal has dropped since its last sync counts as needed too.
  bool allows_for_power_cut = false;

  // Adds what any volume of the stage refers to, at any mark or at present, and what its open files do. Throws Error if
  // a journal is damaged or of a newer format, since then nobody can say.
  void add(const store::Stage& stage);

  // These three are the parts of add(), without the open files. They ask no server.
  enum class At { any_mark, present };
  void add_volume(const store::Stage& stage, store::Volume volume, At at = At::any_mark);
  void add_undo(const store::Stage& stage);
  void add_past_actions(const store::Stage& stage);
  // Adds what a journal of just these steps would refer to.
  void add_steps(const store::Stage& stage, const layer::Transaction& steps);

  // The disk space of all that has been added.
  uint64_t bytes(const store::Stage& stage) const;
};

}  // namespace stage::stager

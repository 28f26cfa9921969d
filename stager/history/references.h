#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "data/data_store.h"
#include "state/transaction.h"

namespace stage::stager {

// What stages need of their workspace's data store.
struct References {
  struct InArea {
    std::set<uint32_t> files;
    std::map<uint64_t, uint64_t> packed;  // the end of each stretch of the pack, by its start
    // Files of marks that have been removed. They are frozen, so even a live writer has no more use for them.
    std::set<uint32_t> retired;
  };

  std::map<uint32_t, InArea> areas;
  std::set<std::string> kept;  // paths
  // Also count what a journal has given up since its last sync.
  bool allows_for_power_cut = false;

  // Adds what any volume of the stage refers to, at any mark or at present, and what its open files do. Throws Error if
  // a journal is damaged or of a newer format, since then nobody can say.
  void add(const store::Stage& stage);

  // The parts of that, without the open files. They ask no server.
  enum class At { any_mark, present };
  void add_volume(const store::Stage& stage, store::Volume volume, At at = At::any_mark);
  void add_undo(const store::Stage& stage);
  void add_past_actions(const store::Stage& stage);
  // As for a journal of just these steps.
  void add_steps(const store::Stage& stage, const layer::Transaction& steps);

  // On disk.
  uint64_t bytes(const store::Stage& stage) const;
};

}  // namespace stage::stager

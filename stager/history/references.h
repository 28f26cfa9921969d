#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "data/data_store.h"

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
  // The same without its open files, so it asks no server.
  void add_stored(const store::Stage& stage);
};

// The bytes on disk that a stage needs, counting in full what it shares with forks.
uint64_t size_of_stage(const store::Stage& stage);

}  // namespace stage::stager

#pragma once

#include <cstdint>

#include "store/stage.h"

namespace stage::stager {

// The bytes on disk that a stage needs, counting in full what it shares with forks. What several of these hold counts
// for the first.
struct Holdings {
  uint64_t changes = 0;  // with the journals, and all else in the stage's directory
  uint64_t undo = 0;
  uint64_t checkpoints = 0;  // with the plans that are kept for their sake
  uint64_t home = 0;
  uint64_t records = 0;  // the catalogue
  uint64_t base = 0;     // the pinned one that it has now; earlier ones count for undo or checkpoints

  uint64_t history() const { return undo + checkpoints + home + records; }
  uint64_t total() const { return changes + base + history(); }
};

// Each throws Error if a journal cannot be read, and asks no server.
Holdings holdings_of(const store::Stage& stage);
// Their total. Of a large stage, only what is new is measured.
uint64_t size_of_stage(const store::Stage& stage);
// What counts towards --max-size: that, less its bases, the temporary files of runs and what stage can do without.
uint64_t size_for_quota(const store::Stage& stage);
// For the end of a run, at `mark`: the holdings as last measured, unless they may have grown much since.
Holdings recent_holdings(const store::Stage& stage, uint32_t mark, uint64_t bytes_written);

}  // namespace stage::stager

#pragma once

#include <cstdint>

#include "store/stage.h"

namespace stage::stager {

// The bytes on disk that a stage needs. Data that it shares with forks counts in full. Data that several of these
// fields need counts under the first.
struct Holdings {
  uint64_t changes = 0;  // includes the journals, and all else in the stage's directory
  uint64_t undo = 0;
  uint64_t checkpoints = 0;  // includes the plans that are kept for checkpoints
  uint64_t home = 0;
  uint64_t records = 0;  // the catalogue
  uint64_t base = 0;     // the present pinned base; earlier ones count for undo or checkpoints

  uint64_t history() const { return undo + checkpoints + home + records; }
  uint64_t total() const { return changes + base + history(); }
};

// Each of these functions throws Error if a journal cannot be read. None asks the server.
Holdings holdings_of(const store::Stage& stage);
// The total of the holdings. For a large stage, only what is new since the last time is measured.
uint64_t size_of_stage(const store::Stage& stage);
// The size that counts towards --max-size: the total without pinned bases, the temporary files of runs, caches and
// logs.
uint64_t size_for_quota(const store::Stage& stage);
// For the end of a run, at `mark`: the holdings as last measured, unless they may have grown much since.
Holdings recent_holdings(const store::Stage& stage, uint32_t mark, uint64_t bytes_written);

}  // namespace stage::stager

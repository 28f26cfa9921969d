#pragma once

#include <cstdint>

#include "store/stage.h"

namespace stage::run {

// A summary of a stage and its workspace. If two fingerprints are equal, neither changed in between.
struct Fingerprint {
  uint64_t stage = 0;      // of its changes, by their bytes
  uint64_t workspace = 0;  // of the names, modes, sizes and times of its files; without `.git` and submounts
  bool operator==(const Fingerprint&) const = default;
};

Fingerprint fingerprint_of(const store::Stage& stage);

}  // namespace stage::run

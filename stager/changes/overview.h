#pragma once

#include <memory>
#include <optional>

#include "stager/changes/changes.h"

namespace stage::stager {

class Outline;

// The changes of a volume, as find_real_changes() gives them, for verbs that count changes and do not list them all. In
// a large stage, a new directory may stand for everything under it: see Change::folded.
class Overview {
 public:
  enum class Detail { folded, whole };

  // Leaves `ignored` and `guarded` unset.
  Overview(const store::Stage& stage, store::Volume volume, std::optional<uint32_t> mark = std::nullopt);
  // Sets `ignored` and `guarded`. A directory stays folded only if it is ignored and holds nothing guarded.
  Overview(const store::Stage& stage, store::Volume volume, const policy::Rules& rules,
           std::optional<uint32_t> mark = std::nullopt, Detail detail = Detail::folded);

  const layer::Snapshot& snapshot() const { return *snapshot_; }
  const Changes& changes() const { return changes_; }
  Changes& changes() { return changes_; }
  // True for a folded directory, and for any path under one.
  bool is_folded(std::string_view path) const;

 private:
  bool read_folded(const store::Stage& stage, store::Volume volume, const policy::Rules& rules,
                   std::optional<uint32_t> mark);
  void read_whole(const store::Stage& stage, store::Volume volume, std::optional<uint32_t> mark);
  // Takes the snapshot and the changes from the outline. False if the workspace has meanwhile gained the path of a
  // folded directory.
  bool take(const Outline& outline);

  std::unique_ptr<const layer::Snapshot> snapshot_;
  Changes changes_;
};

}  // namespace stage::stager

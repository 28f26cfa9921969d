#pragma once

#include <memory>
#include <optional>

#include "stager/changes/changes.h"

namespace stage::stager {

class Outline;

// The changes of a volume, as find_real_changes() gives them, for those who count rather than list. In a large stage, a
// new directory may stand for all that is under it: see Change::folded.
class Overview {
 public:
  enum class Detail { folded, whole };

  // Not classified.
  Overview(const store::Stage& stage, store::Volume volume, std::optional<uint32_t> mark = std::nullopt);
  // Classified. What is folded is ignored, and none of it is guarded.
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
  // False if the workspace has gained a folded directory meanwhile.
  bool take(const Outline& outline);

  std::unique_ptr<const layer::Snapshot> snapshot_;
  Changes changes_;
};

}  // namespace stage::stager

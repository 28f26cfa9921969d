#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/diff/patch.h"

namespace stage::stager {

// What `diff` and `difftool` are asked to compare. The left side is the workspace, unless `from` or `against` is set.
struct ComparisonRequest {
  std::optional<uint32_t> from;
  std::optional<store::Stage> against;
  std::optional<uint32_t> to;  // the right side; else the present
  std::vector<std::string> paths;
  bool keeps_ignored = false;
};

// The files that differ, ready for a patch. A file that a path names is among them, ignored or not.
class Comparison {
 public:
  Comparison(const store::Stage& stage, const ComparisonRequest& request);

  const layer::Snapshot& right() const { return right_; }
  // The deltas point into this object's snapshots.
  Deltas& deltas() { return deltas_; }
  Omissions& omissions() { return omissions_; }
  // The changes that were left out because they are damaged, with the reason in `conflict`.
  const Changes& damaged() const { return damaged_; }
  // How many changes conflict with the workspace.
  size_t conflicts() const { return conflicts_; }

 private:
  Deltas since_workspace(const std::vector<std::string>& paths);

  layer::Snapshot right_;
  std::optional<layer::Snapshot> left_;
  Deltas deltas_;
  Omissions omissions_;
  Changes damaged_;
  size_t conflicts_ = 0;
};

}  // namespace stage::stager

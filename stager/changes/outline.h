#pragma once

#include <functional>
#include <optional>
#include <string>

#include "journal/outline_file.h"
#include "layer/snapshot.h"

namespace stage::stager {

// Reads a long journal quickly, as its saved outline (a cached state at a recent checkpoint) and the steps that came
// after. In an outline, a directory in which everything is new is folded: its entries are not loaded. It stays folded
// only if no later step concerns anything under it and the workspace has nothing at its path, so everything in it is a
// plain addition.
class Outline {
 public:
  using MayStayFolded = std::function<bool(const std::string& path)>;

  // Reads up to `mark`, or to the end, and saves a new outline if the old one is too far behind. Nothing if the journal
  // must be read whole: it is short or damaged, the mark is older than the outline, or no outline can be saved.
  static std::optional<Outline> read(const store::Stage& stage, store::Volume volume, std::optional<uint32_t> mark = {},
                                     const MayStayFolded& may_stay_folded = {});

  // The checkpoint whose state start() is, or 0.
  uint32_t anchor() const { return file_.point().anchor; }
  // A key for caches. It identifies the journal's contents up to the outline.
  std::string identity() const;
  const layer::State& start() const { return start_; }
  const layer::Transaction& later_steps() const { return later_steps_; }
  const layer::Folds& folds() const { return folds_; }
  // A snapshot of the state after the later steps. A folded directory is empty in it, and has the oldest ctime of all
  // its contents.
  layer::Snapshot snapshot() const;

 private:
  Outline(store::Stage stage, store::Volume volume, layer::OutlineFile file, layer::State start, layer::Folds folds);
  static std::optional<Outline> read_saved(const store::Stage& stage, store::Volume volume, int journal,
                                           std::optional<uint32_t> mark, const MayStayFolded& may_stay_folded);

  bool read_later_steps(int journal, std::optional<uint32_t> mark);
  void reveal(layer::NodeId node);
  void unfold_tree(layer::NodeId top);
  void unfold_for(const layer::Step& step);
  void unfold_where_needed(const MayStayFolded& may_stay_folded);
  layer::State present() const;

  store::Stage stage_;
  store::Volume volume_;
  Fd lease_;
  layer::OutlineFile file_;
  layer::State start_;
  layer::Folds folds_;
  layer::Transaction later_steps_;
};

// A quick snapshot, for a caller that needs only the marks, the base and whether the journal is damaged.
layer::Snapshot outlined_snapshot(const store::Stage& stage);

}  // namespace stage::stager

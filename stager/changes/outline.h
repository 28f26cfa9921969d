#pragma once

#include <functional>
#include <optional>
#include <string>

#include "journal/outline_file.h"
#include "layer/snapshot.h"

namespace stage::stager {

// A long journal, read as its saved outline and the steps that came after. A directory stays folded only if no such
// step concerns what is under it, and the workspace has nothing at its path; so all that it hides is simply added.
class Outline {
 public:
  using MayStayFolded = std::function<bool(const std::string& path)>;

  // Up to `mark`, or to the end. It saves a new outline when that is due. Nothing if the journal must be read whole:
  // it is short or damaged, the mark is an old one, or the outline cannot be saved.
  static std::optional<Outline> read(const store::Stage& stage, store::Volume volume, std::optional<uint32_t> mark = {},
                                     const MayStayFolded& may_stay_folded = {});

  // The checkpoint at which start() is, or 0.
  uint32_t anchor() const { return file_.point().anchor; }
  // It differs for each point of each journal.
  std::string identity() const;
  const layer::State& start() const { return start_; }
  const layer::Transaction& later_steps() const { return later_steps_; }
  const layer::Folds& folds() const { return folds_; }
  // Of the state after the later steps. A folded directory is empty there, and has the oldest ctime of all in it.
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

// The present state, for one who needs no more of it than its marks, its base and whether it is damaged.
layer::Snapshot outlined_snapshot(const store::Stage& stage);

}  // namespace stage::stager

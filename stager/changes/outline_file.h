#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "stager/changes/changes.h"
#include "store/cache.h"

// A State as it was at one point of its journal, saved so that it can be read in part. A directory in which all is new
// is *folded*: its entries are on a page of their own, and only their totals are with the directory.
namespace stage::stager {

struct Page {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t hash = 0;
};

struct Fold {
  Contents contents;
  Time oldest;  // ctime, of the directory or anything under it
  Page page;
};

using Folds = std::unordered_map<layer::NodeId, Fold>;

// The cause of the Error that a damaged page gives.
constexpr int kBadPage = EBADMSG;

class OutlineFile {
 public:
  struct Point {
    uint64_t end = 0;     // of a frame
    Digest digest;        // of the journal up to there
    uint32_t anchor = 0;  // the checkpoint that this frame makes, or 0
  };

  static bool save(const store::Stage& stage, store::Volume volume, const layer::State& state, const Point& point);
  // Fills the empty `state` and `folds`. Nothing if none is saved; whether it fits the journal is not checked.
  static std::optional<OutlineFile> open(const store::Stage& stage, store::Volume volume, layer::State& state,
                                         Folds& folds);

  const Point& point() const { return point_; }
  size_t records() const { return records_; }  // the folded ones too

  // Adds the entries of a folded directory. Those that are directories are folded in their turn.
  void unfold(layer::NodeId directory, layer::State& state, Folds& folds) const;
  // For a node that is on a page.
  std::optional<layer::NodeId> directory_of(layer::NodeId node);

 private:
  explicit OutlineFile(store::Cached cached) : cached_(std::move(cached)) {}
  std::string read(const Page& page) const;

  store::Cached cached_;
  Point point_;
  size_t records_ = 0;
  Page index_page_;
  std::string index_;  // read when it is first needed
};

}  // namespace stage::stager

#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "state/state.h"
#include "store/cache.h"

// A State as it was at one point of its journal, saved so that it can be read in part. A directory in which all is new
// is *folded*: its entries are on a page of their own, and only their totals are with the directory.
namespace stage::layer {

struct Page {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t hash = 0;
};

struct Fold {
  size_t entries = 0;  // at any depth
  size_t leaves = 0;   // those of them that hold nothing
  size_t files = 0;    // those that are no directories
  Time oldest;         // ctime, of the directory or anything under it
  Page page;
};

using Folds = std::unordered_map<NodeId, Fold>;

// The cause of the Error that a damaged page gives.
constexpr int kBadPage = EBADMSG;

class OutlineFile {
 public:
  struct Point {
    uint64_t end = 0;     // of a frame
    uint32_t anchor = 0;  // the checkpoint that this frame makes, or 0
    uint64_t steps = 0;
    uint64_t compacted_steps = 0;  // how many of them compaction wrote
    Digest digest;                 // of the journal up to there
    uint64_t hash_of_ends = 0;     // of just its first line and its last frames
  };
  // The ends tell this journal from any other, since frames hold times to the nanosecond. Only all of it tells of
  // damage.
  enum class Check { ends, all };

  // It adds the point's hashes.
  static bool save(const store::Stage& stage, store::Volume volume, const State& state, int journal, Point point);
  // Fills the empty `state` and `folds`. Nothing unless one is saved that fits the journal.
  static std::optional<OutlineFile> open(const store::Stage& stage, store::Volume volume, int journal, Check check,
                                         State& state, Folds& folds);

  const Point& point() const { return point_; }
  size_t records() const { return records_; }  // the folded ones too

  // The steps that add the entries of a folded directory. Those that are folded in their turn are added to `folds`.
  Transaction read_page(const Page& page, Folds& folds) const;
  // Applies them, if the directory is folded.
  void unfold(NodeId directory, State& state, Folds& folds) const;
  // For a node that is on a page.
  std::optional<NodeId> directory_of(NodeId node);

 private:
  explicit OutlineFile(store::Cached cached) : cached_(std::move(cached)) {}
  bool fits(int journal, Check check) const;
  std::string read(const Page& page) const;

  store::Cached cached_;
  Point point_;
  size_t records_ = 0;
  Page index_page_;
  std::string index_;  // read when it is first needed
};

}  // namespace stage::layer

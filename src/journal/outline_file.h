#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "state/state.h"
#include "store/cache.h"

// An *outline* is a cache of a State as it was at one point of its journal, laid out so that parts of it can be read
// alone. A directory that holds only new files, such as node_modules, is *folded*: its entries are on a page of their
// own, and the main part has only their totals.
namespace stage::layer {

struct Page {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t hash = 0;
};

struct Fold {
  size_t entries = 0;  // how many entries lie under the directory, at any depth
  size_t leaves = 0;   // how many of them are files or empty directories
  size_t files = 0;    // how many of them are not directories
  Time oldest;         // the oldest ctime of the directory and all that is under it
  Page page;
};

using Folds = std::unordered_map<NodeId, Fold>;

// The cause of the Error that a damaged page gives.
constexpr int kBadPage = EBADMSG;

class OutlineFile {
 public:
  struct Point {
    uint64_t end = 0;     // the offset in the journal at which the last included frame ends
    uint32_t anchor = 0;  // the checkpoint that this frame makes, or 0
    uint64_t steps = 0;
    uint64_t compacted_steps = 0;  // how many of them compaction wrote
    Digest digest;                 // of the journal's bytes up to `end`
    uint64_t hash_of_ends = 0;     // of just its first line and its last frames
  };
  // How much of the journal is hashed to check that an outline belongs to it. The first line and the last frames are
  // enough to tell it from any other journal, since frames hold times to the nanosecond. Only hashing all of it also
  // finds damage.
  enum class Check { ends, all };

  // Saves an outline of `state`. The two hashes of `point` are filled in here. False if it could not be saved.
  static bool save(const store::Stage& stage, store::Volume volume, const State& state, int journal, Point point);
  // Fills the empty `state` and `folds` from the saved outline. Returns nothing if there is none that fits the journal.
  static std::optional<OutlineFile> open(const store::Stage& stage, store::Volume volume, int journal, Check check,
                                         State& state, Folds& folds);

  const Point& point() const { return point_; }
  size_t records() const { return records_; }  // including those on pages

  // The steps that add the entries of a folded directory. Its folded subdirectories are added to `folds`.
  Transaction read_page(const Page& page, Folds& folds) const;
  // Adds a directory's entries to `state`, if the directory is folded.
  void unfold(NodeId directory, State& state, Folds& folds) const;
  // The folded directory that holds a node, or nothing if the node is on no page.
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

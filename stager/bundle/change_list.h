#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/bundle/staged_files.h"
#include "store/catalogue.h"

// The `changes` of a bundle. What depends on the workspace is noted when the run ends. The rest is frozen by the run's
// mark, and if there is much of it, it is read from there when the bundle is asked for: the hashes of staged files, and
// what is under folded directories.
namespace stage::bundle {

class ChangeList {
 public:
  // The catalogue remembers the hashes of large files. It may be null.
  ChangeList(const StagedFiles& files, store::Catalogue* catalogue);
  // From encode().
  explicit ChangeList(std::string_view bytes);
  std::string encode() const;

  bool is_complete() const;
  // False if the stage has lost the mark, to damage or a power cut. Then those hashes are null, and folded directories
  // stand alone.
  bool complete(const store::Stage& stage, store::Catalogue* catalogue);
  // The members `changes` and `sample_paths`, as they stand in the bundle's `filesystem`.
  std::string text() const;

 private:
  enum class Lacks { nothing, hash, contents };
  struct Item {
    std::string path;
    std::string json;
    Lacks lacks = Lacks::nothing;
  };

  bool is_at_mark(const layer::Snapshot& snapshot) const;
  void complete(const layer::Snapshot& snapshot, store::Catalogue* catalogue);

  std::optional<uint32_t> mark_;
  int64_t mark_time_ms_ = 0;  // since a mark that a power cut takes leaves its id to the next
  std::vector<Item> items_;   // sorted by path
};

}  // namespace stage::bundle

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/bundle/staged_files.h"
#include "store/catalogue.h"

// The `changes` member of a bundle, which is made in two steps so that a run ends quickly. What depends on the
// workspace is noted when the run ends. The hashes of staged files, and the contents of folded directories (see
// docs/architecture.md), are frozen by the run's mark. If there are many, they are read from that mark only when the
// bundle is asked for.
namespace stage::bundle {

class ChangeList {
 public:
  // Lists the changes of `files`. `catalogue` caches the hashes of large files, and may be null.
  ChangeList(const StagedFiles& files, store::Catalogue* catalogue);
  // Decodes the result of encode().
  explicit ChangeList(std::string_view bytes);
  std::string encode() const;

  bool is_complete() const;
  // Fills in the hashes and folded directories from the run's mark. Returns false if the stage has lost that mark, to
  // damage or a power cut. The missing hashes are then null, and folded directories are listed without their contents.
  bool complete(const store::Stage& stage, store::Catalogue* catalogue);
  // Returns the JSON of the members `changes` and `sample_paths`, laid out for the bundle's `filesystem` object.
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
  int64_t mark_time_ms_ = 0;  // identifies the mark, whose id is reused if a power cut loses it
  std::vector<Item> items_;   // sorted by path
};

}  // namespace stage::bundle

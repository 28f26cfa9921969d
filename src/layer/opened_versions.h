#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "layer/layer_lock.h"
#include "state/transaction.h"

namespace stage::layer {

// Records which version of each workspace file the stage opened last. That tells whether the stage wrote a file knowing
// the user's latest edit (see Base::has_unseen_edit). It keeps only hashes, in a file beside the journal; losing that
// file loses no staged change. Every function but save() needs the layer's lock.
class OpenedVersions {
 public:
  explicit OpenedVersions(const std::string& journal_path) : path_(journal_path + ".opened") {}

  void note(std::string_view path, const Version& version, const std::optional<Digest>& digest);
  // Sets `has_unseen_edit` and `saw_older` in a new base for this path. The first call reads the file.
  void judge(std::string_view path, Base& base);
  // Forgets each path that the steps claim or release, as those of an apply or a discard do.
  void forget(const Transaction& steps);
  void forget(std::string_view path);
  // Appends what is new to the file. Call it without the lock on `mutex`, which it takes only to copy rows.
  void save(LayerMutex& mutex);

 private:
  struct Row {
    uint64_t path = 0;  // a hash of the path; 0 in a free slot
    // A hash of the version, whose bit kOlder says that an earlier one was opened too; 0 once forgotten.
    uint64_t stamp = 0;
    uint64_t digest = 0;  // 0 if unknown
  };

  Row& slot(uint64_t path);
  void load();
  void merge_saved(std::string_view bytes);

  const std::string path_;
  std::mutex save_mutex_;  // keeps the rows in order in the file; taken before the layer's lock

  // The layer's lock guards the rest.
  std::vector<Row> table_;  // open addressing
  size_t used_ = 0;
  std::vector<Row> unsaved_;
  bool loaded_ = false;
};

}  // namespace stage::layer

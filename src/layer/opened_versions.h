#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "state/transaction.h"

namespace stage::layer {

// Which version of each workspace file the stage opened last, so that a change to a file which the user has saved
// since can be told from an informed one. It keeps only hashes, in a file beside the journal; losing that loses no
// change. Not thread-safe.
class OpenedVersions {
 public:
  explicit OpenedVersions(const std::string& journal_path) : path_(journal_path + ".opened") {}

  void note(std::string_view path, const Version& version, const std::optional<Digest>& digest);
  // Sets `has_unseen_edit` and `saw_older`.
  void judge(std::string_view path, Base& base);
  // Forgets the paths that an apply, a discard or the like gives up or takes a new base for.
  void forget(const Transaction& steps);
  void forget(std::string_view path);
  // Appends what is new to the file.
  void save();

 private:
  struct Row {
    uint64_t path = 0;    // 0 in a free slot
    uint64_t stamp = 0;   // of the version, with kOlder; 0 once forgotten
    uint64_t digest = 0;  // 0 if unknown
  };

  Row& slot(uint64_t path);
  void load();

  std::string path_;
  std::vector<Row> table_;  // open addressing
  size_t used_ = 0;
  std::vector<Row> unsaved_;
  bool loaded_ = false;
};

}  // namespace stage::layer

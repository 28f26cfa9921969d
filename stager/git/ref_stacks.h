#pragma once

#include <functional>
#include <string>
#include <vector>

#include "stager/git/directories.h"
#include "stager/git/ref_value.h"
#include "stager/git/reftable.h"

namespace stage::stager {

// Compares and merges the stage's and the workspace's version of one `reftable` directory. A linked worktree has such a
// directory of its own, for its HEAD. Ref names are as in the tables, without "worktrees/NAME/".
class RefStacks {
 public:
  // `file` returns a file of the directory by its name. Throws Error if a side's tables cannot be read.
  explicit RefStacks(const std::function<GitFile(std::string_view name)>& file);

  const Reftable& users() const { return user_; }
  // True if the workspace's list of tables is still the one that the stage started from.
  bool is_untouched_by_user() const { return is_untouched_; }
  // Returns the refs whose values differ between the two sides.
  std::vector<std::string> differing() const;
  Ref compare(const std::string& name) const;

  struct Addition {
    std::string name;
    std::string value;
    std::string log_of;  // if set, the new ref gets the reflog that the ref of this name has in the stage
  };
  // Returns a table to add on top of the workspace's. It gives the stage's value and new reflog entries to each ref for
  // which `taken` is true, and creates the `additions`.
  Reftable merge(const std::function<bool(const std::string& name)>& taken,
                 const std::vector<Addition>& additions) const;

 private:
  RefValue base_from_log(const std::string& name, const Ref& ref) const;
  void merge_log(const std::string& name, uint64_t shift, Reftable& table) const;

  Reftable stage_;
  Reftable user_;
  uint64_t base_index_ = 0;  // the last update index that both sides share
  bool is_untouched_ = true;
  bool lacks_old_tables_ = false;  // the user's git has compacted tables that the stage's list still names
};

}  // namespace stage::stager

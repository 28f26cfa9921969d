#pragma once

#include <functional>
#include <string>
#include <vector>

#include "stager/git/directories.h"
#include "stager/git/ref_value.h"
#include "stager/git/reftable.h"

namespace stage::stager {

// One `reftable` directory, as the stage and the workspace each have it. A linked worktree has one of its own, for its
// HEAD. Names are those in the tables.
class RefStacks {
 public:
  // `file` gives a file of the directory by its name. Throws Error if a side's tables cannot be read.
  explicit RefStacks(const std::function<GitFile(std::string_view name)>& file);

  const Reftable& users() const { return user_; }
  // True if the workspace's list of tables is still the one that the stage started from.
  bool is_untouched_by_user() const { return is_untouched_; }
  // The refs whose values differ.
  std::vector<std::string> differing() const;
  Ref compare(const std::string& name) const;

  struct Addition {
    std::string name;
    std::string value;
    std::string log_of;  // if set, it gets the reflog that this ref has in the stage
  };
  // A table to lay over the workspace's. It gives the stage's value and new reflog entries to each ref that is `taken`,
  // and makes the `additions`.
  Reftable merge(const std::function<bool(const std::string& name)>& taken,
                 const std::vector<Addition>& additions) const;

 private:
  RefValue base_from_log(const std::string& name, const Ref& ref) const;
  void merge_log(const std::string& name, uint64_t shift, Reftable& table) const;

  Reftable stage_;
  Reftable user_;
  uint64_t base_index_ = 0;  // the last update that both sides share
  bool is_untouched_ = true;
  bool lacks_old_tables_ = false;  // the user's git has compacted tables that the stage's list still names
};

}  // namespace stage::stager

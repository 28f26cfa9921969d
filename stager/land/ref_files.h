#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stager/git/ref_value.h"
#include "stager/git/reftable.h"

namespace stage::stager {

// Who moves a ref and why, for its reflog.
struct Reason {
  std::string identity;  // "NAME <ADDRESS> SECONDS ZONE"
  std::string message;
};

// Computes what `git update-ref` would do to the files of one git directory, whether its refs are loose, packed or in a
// reftable. It writes nothing: the result is edits(). Names are relative to the directory: "refs/heads/main",
// "worktrees/NAME/HEAD".
class RefFiles {
 public:
  using Read = std::function<std::optional<std::string>(const std::string& name)>;
  using Edits = std::map<std::string, std::optional<std::string>>;  // new bytes by file; nullopt deletes it

  explicit RefFiles(Read read);

  RefValue value(const std::string& name) const;
  // Sets a ref and adds to its reflog. If `wanted` is nullopt, it deletes both. `head` names the HEAD that is on this
  // branch, if any, whose reflog gets the entry too.
  void set(const std::string& name, const RefValue& wanted, const Reason& reason, const std::string& head = {});
  // Returns the files that hold the value of a ref. Some may not exist.
  std::vector<std::string> files_of(const std::string& name) const;

  const Edits& edits() const { return edits_; }

 private:
  std::optional<std::string> read(const std::string& name) const;
  Reftable stack_of(const std::string& checkout) const;
  void set_in_files(const std::string& name, const RefValue& wanted, const Reason& reason, const std::string& head);
  void set_in_tables(const std::string& name, const RefValue& wanted, const Reason& reason, const std::string& head);

  Read read_;
  Edits edits_;
  bool uses_reftable_;
};

}  // namespace stage::stager

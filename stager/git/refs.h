#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stager/git/commits.h"
#include "stager/git/directories.h"

namespace stage::stager {

// An object's name, or "ref: NAME". Nothing for a ref that does not exist.
using RefValue = std::optional<std::string>;
using PackedRefs = std::map<std::string, std::string, std::less<>>;

RefValue parse_ref(const std::optional<std::string>& bytes);
PackedRefs parse_packed_refs(std::string_view bytes);
std::string without_packed_ref(std::string_view bytes, std::string_view name);
// The ref that a symbolic one names; "" for any other.
std::string branch_in(const RefValue& value);
// "main" for "refs/heads/main", "tags/v1" for "refs/tags/v1".
std::string short_ref_name(std::string_view name);

struct Ref {
  RefValue base;  // if it is not known, a value that no ref has
  RefValue stage;
  RefValue user;

  bool stage_moved() const { return stage != base && stage != user; }
  bool diverged() const { return stage_moved() && user != base; }
};

// The refs of one git directory, whether each side keeps them loose or packed. Names are relative to the directory.
class Refs {
 public:
  Refs(const layer::Snapshot& snapshot, std::string directory);

  // All that the stage may have moved, or packed, given its changed paths in the directory. Sorted; no HEAD.
  std::vector<std::string> candidates(const std::vector<std::string_view>& paths) const;
  Ref compare(const std::string& name);
  // What the workspace has now.
  RefValue users(const std::string& name) const;

  GitFile file(std::string_view name) const { return {snapshot_, join(directory_, name)}; }
  Commits& commits() { return commits_; }

 private:
  RefValue base_of_loose(const GitFile& loose, const Ref& ref) const;
  RefValue base_of_packed(const std::string& name) const;

  const layer::Snapshot& snapshot_;
  std::string directory_;
  PackedRefs base_;
  PackedRefs stage_;
  PackedRefs user_;
  bool repacked_unseen_ = false;  // the user may have rewritten packed-refs since the stage read it
  Commits commits_;
};

}  // namespace stage::stager

#pragma once

#include <optional>
#include <string>

#include "stager/apply/plan/git_groups.h"

namespace stage::stager {

// Drops the draft of a target, which may be null, and the drafts that depend on it. The workspace stays as it is there.
void leave_to_user(const Target* target, Resolutions& resolutions);

// Reads and changes what a git directory's files are to hold, whether or not the stage has changed them. Names are
// relative to the directory.
class GitDrafts {
 public:
  GitDrafts(StagedRepository& repository, Decisions& decisions)
      : repository_(repository),
        targets_(repository.targets),
        selected_(decisions.selected),
        resolutions_(decisions.resolutions) {}

  std::optional<std::string> planned_bytes(const std::string& name) const;
  // Returns false if something of the user's is in the way.
  bool try_write(const std::string& name, std::string bytes);
  // Like try_write(), but throws an Error with the exit code of a conflict.
  void write(const std::string& name, std::string bytes);
  void remove(const std::string& name);

 private:
  const Target& select(const std::string& path);
  bool provide_directory(const std::string& path);

  StagedRepository& repository_;
  Targets& targets_;
  TargetSet& selected_;
  Resolutions& resolutions_;
};

}  // namespace stage::stager

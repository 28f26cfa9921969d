#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/temporary_directory.h"
#include "data/content.h"
#include "stager/git/command.h"
#include "stager/pack/format/reader.h"
#include "store/stage.h"

namespace stage::pack {

// The git objects of a pack, in a scratch repository that can read the receiver's. Git has hashed and checked each.
class GitImport {
 public:
  // Refuses a pack whose base commit the workspace lacks, or whose objects are corrupt or incomplete. An earlier base
  // whose commit is missing is removed from `contents`, with a note.
  GitImport(const store::Stage& stage, Contents& contents, const layer::SharedFd& spool, const Limits& limits,
            bool allows_outside_links);

  // Returns the path of a git directory that has the new objects.
  const std::string& directory() const { return directory_; }
  // Returns the files that hold the new objects, by their names within a git directory.
  const std::vector<std::string>& files() const { return files_; }
  size_t commits() const { return commits_; }
  // True if a branch or tag of the receiver's keeps this ref from being created, as refs/heads/a does for
  // refs/heads/a/b.
  bool is_in_the_way(const std::string& name) const;

 private:
  void make_repository(const std::string& common, bool uses_sha256);
  void require_bases(const stager::Git& real, Contents& contents) const;
  void index(const layer::SharedFd& spool, const Span& span) const;
  void repack(const Bases& bases, const std::vector<std::string>& base);
  void require_types(const Bases& bases) const;
  void require_inner_links(const Bases& bases, const std::vector<std::string>& ids) const;

  TemporaryDirectory scratch_;
  std::string directory_;
  stager::Git git_;
  std::vector<std::string> files_;
  std::vector<std::string> users_refs_;  // sorted
  size_t commits_ = 0;
};

}  // namespace stage::pack

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stager/git/command.h"

namespace stage {
class TemporaryDirectory;
}

namespace stage::stager {

class GitSettings;

// What a conflict leaves in the merged tree. "Ours" is the workspace's side and "theirs" the stage's, as in a rebase.
// A side wins only the lines that conflict; where there are no lines to merge, it wins the whole path.
enum class Winner { neither, ours, theirs };

struct TreeMerge {
  std::string tree;
  // The conflicting paths, sorted, including those that a Winner has resolved. With Winner::neither, the tree is what
  // `git merge` would leave in a work tree: text has markers named "workspace" and "stage", and a file that one side
  // deleted stays.
  std::vector<std::string> conflicts;
};

// Makes three-way merges of trees with `git merge-tree`, which follows renames and needs no work tree. Needs git 2.38.
class TreeMerger {
 public:
  // `objects` is a scratch repository, such as Repository::objects(); new objects are written there. The attributes and
  // merge drivers are those of the real work tree at `work_tree`, if it is given, and never those in the trees.
  explicit TreeMerger(const Git& objects, const std::string& work_tree = {});
  ~TreeMerger();

  // `base`, `ours` and `theirs` are tree ids.
  TreeMerge merge(const std::string& base, const std::string& ours, const std::string& theirs,
                  Winner winner = Winner::neither);

  const Git& git() const { return git_; }
  const std::string& objects_directory() const { return objects_; }
  std::string write_object(const char* type, std::string_view bytes) const;

 private:
  struct Entry {
    std::string mode;  // empty if the side has no entry at the path
    std::string id;
  };
  struct Conflict {
    std::string path;
    Entry base, ours, theirs;
  };
  struct Resolution {
    Entry entry;
    bool is_clean = false;
  };

  static std::vector<Conflict> parse_conflicts(const std::vector<std::string_view>& lines);
  std::vector<std::string> set_aside_special_paths(const std::string& base, const std::string& theirs);
  std::string commit_of(const std::string& tree, const std::string& parent) const;
  std::optional<Resolution> merge_file(const Conflict& conflict, Winner winner, bool is_special) const;
  std::string edit_tree(const std::string& tree, const std::string& edits) const;

  std::unique_ptr<TemporaryDirectory> scratch_;
  std::string directory_;
  std::string objects_;
  Git git_;
  std::unique_ptr<GitSettings> settings_;
};

}  // namespace stage::stager

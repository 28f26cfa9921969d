#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stager/git/refs.h"
#include "stager/git/repository.h"

namespace stage::stager {

// Checks, before an apply, that the workspace will have every object that the new refs, reflogs and indexes reach. File
// names are relative to the git directory. Git runs only if a new file names an object that the workspace's version of
// that file does not.
class ConnectivityCheck {
 public:
  explicit ConnectivityCheck(Refs& refs) : refs_(refs) {}

  // False if a file of this name cannot keep an object from being pruned, and so need not be checked.
  static bool may_name_objects(const std::string& name);
  // Adds a ref, reflog or index that the apply will write.
  void add_file(const std::string& name, const std::string& bytes);
  // Adds a staged file under `objects` that the apply will write.
  void add_object_file(const std::string& name) { arriving_.insert(name); }

  struct File {
    std::string name;
    std::string bytes;
  };
  struct Result {
    std::optional<std::string> problem;  // why the repository would be corrupt, escaped for a terminal
    std::vector<File> pack;              // files to add that restore pruned objects: a pack, LFS objects, `shallow`
  };
  Result run();

 private:
  bool collect(const std::string& name, const std::string& bytes, std::set<std::string>& ids);
  std::vector<std::string> lacking_in_workspace(const std::string& reached, const std::string& scratch);
  void bring_lfs_objects(const std::string& reached, std::vector<File>& files);
  void bring_boundaries(const std::vector<std::string>& brought, std::vector<File>& files);

  Refs& refs_;
  std::set<std::string> wanted_;
  std::set<std::string> trusted_;  // objects that the workspace's files name already, which need no check
  std::set<std::string> arriving_;
  std::set<std::string> trusted_stacks_;
  std::optional<std::string> problem_;
};

}  // namespace stage::stager

#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stager/git/refs.h"
#include "stager/git/repository.h"

namespace stage::stager {

// Makes sure that the workspace will have every object that a set of new refs, reflogs and indexes reaches. Names are
// relative to the git directory. It runs git only if some file names an object that its present version does not.
class ConnectivityCheck {
 public:
  explicit ConnectivityCheck(Refs& refs) : refs_(refs) {}

  // False for a file that keeps no object alive.
  static bool may_name_objects(const std::string& name);
  // A file that the workspace is to get.
  void add_file(const std::string& name, const std::string& bytes);
  // A staged file under `objects` that it is to get.
  void add_object_file(const std::string& name) { arriving_.insert(name); }

  struct File {
    std::string name;
    std::string bytes;
  };
  struct Result {
    std::optional<std::string> problem;  // why the repository would be unsound, safe for a terminal
    std::vector<File> pack;              // the files that bring lost objects back: a pack, LFS objects, `shallow`
  };
  Result run();

 private:
  bool collect(const std::string& name, const std::string& bytes, std::set<std::string>& ids);
  std::vector<std::string> lacking_in_workspace(const std::string& reached, const std::string& scratch);
  void bring_lfs_objects(const std::string& reached, std::vector<File>& files);
  void bring_boundaries(const std::vector<std::string>& brought, std::vector<File>& files);

  Refs& refs_;
  std::set<std::string> wanted_;
  std::set<std::string> trusted_;  // the workspace names them already
  std::set<std::string> arriving_;
  std::set<std::string> trusted_stacks_;
  std::optional<std::string> problem_;
};

}  // namespace stage::stager

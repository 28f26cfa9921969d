#pragma once

#include <optional>
#include <set>
#include <string>

#include "base/temporary_directory.h"
#include "stager/land/shipment.h"

namespace stage::stager {

// Checks some files of a commit out into a scratch directory, with the user's filters and line ends, which run in the
// real work tree. An LFS pointer is left as it is, and nothing is downloaded.
class CheckedOutFiles {
 public:
  CheckedOutFiles(const UsersRepository& users, const Shipment& shipment, const std::string& commit,
                  const IndexEntries& files);

  std::string file(const std::string& path) const { return join(directory_, path); }
  layer::Content content(const std::string& path) const;
  std::string link_target(const std::string& path) const;
  // If the file is an LFS pointer that a checkout would replace, returns the name of its object.
  std::optional<std::string> lfs_object(const std::string& path) const;

 private:
  TemporaryDirectory scratch_;
  std::string directory_;
  std::set<std::string> in_lfs_;
};

// Returns the user's git, set to use the index at `file` and to read the shipment's objects too.
Git with_index(const UsersRepository& users, const Shipment& shipment, const std::string& file);

// Returns those of `files` that the user's sparse checkout leaves out.
std::set<std::string> outside_sparse_checkout(const UsersRepository& users, const Shipment& shipment,
                                              const IndexEntries& files);

}  // namespace stage::stager

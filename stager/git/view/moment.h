#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/data_store.h"
#include "layer/holder.h"

namespace stage::stager {

// Some workspace files as they were when each was first asked for. Git replaces a large file or appends to it, so an
// open descriptor and a size hold its bytes still without a copy.
class Moment {
 public:
  struct File {
    std::string path;
    layer::Version version;
    layer::Content content;  // without a descriptor, `bytes` has them
    std::string bytes;

    std::string read() const { return content.fd ? content.read_all() : bytes; }
    layer::Holder::Copy copy() const { return {path, version, read()}; }
  };

  explicit Moment(const layer::Workspace& workspace) : workspace_(&workspace) {}

  // The regular files at or under a path.
  const std::vector<File>& files_at(const std::string& root);
  // Null unless a regular file is at the path itself.
  const File* file(const std::string& path);
  std::optional<std::string> read(const std::string& path);
  // Has the path taken anew when it is next asked for.
  void forget(const std::string& root) { roots_.erase(root); }

  bool has_taken(const std::string& root) const { return roots_.contains(root); }
  // Takes the path as another moment has it.
  void take_from(Moment& other, const std::string& root) { roots_[root] = other.files_at(root); }

  // These two correct the moment to what is known of an earlier one.
  void put(const std::string& path, std::optional<std::string> bytes);
  void drop_if_written_after(const std::string& root, Time time);

 private:
  const layer::Workspace* workspace_;
  std::map<std::string, std::vector<File>> roots_;
};

// A file that the workspace does not have in this form, such as a branch that is only packed. It takes its owner and
// permissions from the nearest directory.
Moment::File made_up_file(const layer::Workspace& workspace, const std::string& path, std::string bytes);

}  // namespace stage::stager

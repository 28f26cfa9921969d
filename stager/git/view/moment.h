#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/data_store.h"
#include "layer/holder.h"

namespace stage::stager {

// A lazy snapshot of some workspace files: each is kept as it was when it was first asked for. Git only replaces a
// large file or appends to it, so an open descriptor and a size preserve its bytes without a copy.
class Moment {
 public:
  struct File {
    std::string path;
    layer::Version version;
    layer::Content content;  // for a large file; a small one has no descriptor here, and is in `bytes`
    std::string bytes;

    std::string read() const { return content.fd ? content.read_all() : bytes; }
    layer::Holder::Copy copy() const { return {path, version, read()}; }
  };

  explicit Moment(const layer::Workspace& workspace) : workspace_(&workspace) {}

  // Returns the regular files at or under a path.
  const std::vector<File>& files_at(const std::string& root);
  // Returns null unless a regular file is at the path itself.
  const File* file(const std::string& path);
  std::optional<std::string> read(const std::string& path);
  // Drops the path, so that it is read again when it is next asked for.
  void forget(const std::string& root) { roots_.erase(root); }

  bool has_taken(const std::string& root) const { return roots_.contains(root); }
  // Copies the path's files from another Moment.
  void take_from(Moment& other, const std::string& root) { roots_[root] = other.files_at(root); }

  // put() and drop_if_written_after() rewind the snapshot to what is known of an earlier time.
  void put(const std::string& path, std::optional<std::string> bytes);
  void drop_if_written_after(const std::string& root, Time time);

 private:
  const layer::Workspace* workspace_;
  std::map<std::string, std::vector<File>> roots_;
};

// Makes a File that the workspace does not have in this form, such as the loose file of a packed branch. It gets its
// owner and permissions from the nearest directory.
Moment::File made_up_file(const layer::Workspace& workspace, const std::string& path, std::string bytes);

}  // namespace stage::stager

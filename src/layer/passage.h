#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "data/content.h"
#include "data/workspace.h"

namespace stage::layer {

class Layer;
struct Node;

// For code that writes to the real directory under a layer, and then has the view show the result at once. Each call
// takes Layer's lock by itself.
class Passage {
 public:
  explicit Passage(Layer& layer) : layer_(layer) {}

  const Workspace& workspace() const;
  std::string path_of(const Node& node) const;

  // The real entry, if the view shows just that for the node, at the same path.
  std::optional<Version> real_version(Node& node) const;
  // True for a regular file whose bytes are a real file's, at whatever path.
  bool borrows_file(const Node& node) const;
  // True if the stage has neither changed nor deleted the name, and has nothing in it. The directory may be its own.
  bool is_unstaged(Node& directory, Name name) const;
  // False if the directory, or one above it, has been moved there.
  bool is_in_place(const Node& directory) const;
  // Has the view's directory show the entries of the real one of its path, which may be new. False if it cannot.
  bool merge_directory(const std::string& path);

  // After a change to a real entry, or to a real file's bytes or attributes.
  void catch_up(Node& directory, Name name);
  void catch_up(Node& node);
  void catch_up(const std::string& path);

  struct Staged {
    std::optional<Record> record;
    std::optional<Base> base;
    Content content;  // of a regular file
    bool has_writer = false;
    std::shared_ptr<const void> hold;
  };
  Staged look(const std::string& path);
  // The regular files with a record, under a directory.
  std::vector<std::string> staged_files(const std::string& directory) const;
  // Has the path show the real entry again. False if it is no longer as `seen`, is being written, or cannot.
  bool give_up(const std::string& path, const Staged& seen);

 private:
  using Lock = std::unique_lock<std::mutex>;
  class Way;

  Layer& layer_;
};

}  // namespace stage::layer

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/content.h"
#include "data/workspace.h"

namespace stage::layer {

class Layer;
struct Node;

// Access to a layer for code that writes to the real directory under it, as the home view does for conversations, and
// then needs the view to show the result at once. Each call takes the layer's lock by itself.
class Passage {
 public:
  explicit Passage(Layer& layer) : layer_(layer) {}

  const Workspace& workspace() const;
  std::string path_of(const Node& node) const;

  // The version of the real entry, if the node is just that entry: unchanged by the stage, and at the same path.
  std::optional<Version> real_version(Node& node) const;
  // True for a regular file whose bytes are a real file's, at whatever path.
  bool borrows_file(const Node& node) const;
  // True if the stage has neither changed nor deleted this name, and has staged nothing under it. `directory` may be
  // one that the stage made.
  bool is_unstaged(Node& directory, Name name) const;
  // False if the directory, or one above it, has been moved there.
  bool is_in_place(const Node& directory) const;
  // Makes a directory of the view show the entries of the real directory with its path, which may be new. False if it
  // cannot.
  bool merge_directory(const std::string& path);

  // Call one of these after changing a real entry, or a real file's bytes or attributes. The view then shows the change
  // without waiting for inotify.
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
  // The paths of the staged regular files under a directory.
  std::vector<std::string> staged_files(const std::string& directory) const;
  // Drops what is staged at a path, so that the real entry shows again. False if the path is no longer as `seen`, is
  // being written, or lies in a directory that does not show the real one.
  bool give_up(const std::string& path, const Staged& seen);

 private:
  Layer& layer_;
};

}  // namespace stage::layer

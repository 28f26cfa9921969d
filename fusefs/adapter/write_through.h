#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "fusefs/adapter/grants.h"
#include "home/carrier.h"
#include "layer/layer.h"

namespace stage::fusefs {

// Sends a run's changes to its "kept" paths (the agent's conversations) and to its lock files straight to the real
// home, instead of to the layer. Only regular files and directories go that way, and only at names where the stage has
// changed nothing. A function that returns false or nothing has done nothing, and leaves the request to the layer.
// Thread-safe.
class WriteThrough {
 public:
  using Node = layer::Node;

  WriteThrough(layer::Layer& layer, const Grants& grants, home::Carrier& carrier)
      : layer_(layer), passage_(layer), grants_(grants), carrier_(carrier) {}

  std::optional<layer::Found> make(Node& directory, Name name, const layer::NewNode& what);
  // Removes only a lock file, or something that this mount has created. `rm -r ~/.claude` must not cost the user a
  // conversation.
  bool remove(Node& directory, Name name, bool is_directory);
  // Links only a file that this mount has created. Programs use link() to give a temporary file its final name without
  // replacing another.
  std::optional<layer::Found> link(Node& node, Node& directory, Name name);
  bool rename(const layer::RenameEnd& from, const layer::RenameEnd& to, layer::RenameMode mode);
  bool change_attributes(Node& node, const layer::AttributeChange& change, uint64_t handle);

  // Opens the real file for writing and returns a FUSE file handle. It must be used with direct I/O, so that each write
  // reaches us at once.
  std::optional<uint64_t> open(Node& node, int flags);
  static bool is_own(uint64_t handle) { return (handle >> kHandleBit) == 1; }
  void write(Node& node, uint64_t handle, std::string_view bytes, const layer::WriteRequest& request);
  void sync(uint64_t handle);
  void close(Node& node, uint64_t handle);

  // Removes the lock files that a run has left in the real home, as when it was killed.
  void release_locks(const home::Sharing& grant);

 private:
  using Kind = home::Sharing::Kind;
  static constexpr int kHandleBit = 62;

  struct Place {
    std::string path;
    Kind kind;
    Grants::Grant grant;
  };
  struct Lock {
    layer::Version version;
    const home::Sharing* holder;
  };

  std::optional<Place> place_of(const Node& node, std::string_view name, bool is_directory) const;
  Fd real_directory(Node& directory, bool makes);
  std::shared_ptr<const Fd> file_of(uint64_t handle);

  layer::Layer& layer_;
  layer::Passage passage_;
  const Grants& grants_;
  home::Carrier& carrier_;

  std::mutex mutex_;  // guards the fields below; no other lock is taken under it
  std::map<uint64_t, std::shared_ptr<const Fd>> files_;
  uint64_t last_handle_ = uint64_t{1} << kHandleBit;
  std::map<std::string, Lock> locks_;
};

}  // namespace stage::fusefs

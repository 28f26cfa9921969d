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

// Makes a run's changes to its kept files and its locks in the real home, and not in the layer. Only plain files and
// directories go that way, at names where the stage has changed nothing. Each function that returns false or nothing
// has done nothing, and leaves the request to the layer. Thread-safe.
class WriteThrough {
 public:
  using Node = layer::Node;

  WriteThrough(layer::Layer& layer, const Grants& grants, home::Carrier& carrier)
      : layer_(layer), passage_(layer), grants_(grants), carrier_(carrier) {}

  std::optional<layer::Found> make(Node& directory, Name name, const layer::NewNode& what);
  // Only a lock, or what this mount has made: `rm -r ~/.claude` must not cost the user a conversation.
  bool remove(Node& directory, Name name, bool is_directory);
  // Only for a file that this mount has made, as a program does to give a draft its name without replacing another.
  std::optional<layer::Found> link(Node& node, Node& directory, Name name);
  bool rename(const layer::Move& from, const layer::Move& to, layer::RenameMode mode);
  bool change_attributes(Node& node, const layer::AttributeChange& change, uint64_t handle);

  // A handle for the kernel, which must send each write to us as it comes.
  std::optional<uint64_t> open(Node& node, int flags);
  static bool is_own(uint64_t handle) { return (handle >> kHandleBit) == 1; }
  void write(Node& node, uint64_t handle, std::string_view bytes, const layer::WriteRequest& request);
  void sync(uint64_t handle);
  void close(Node& node, uint64_t handle);

  // For a run that has ended, perhaps by a kill.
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

  std::mutex mutex_;  // a leaf; guards the rest
  std::map<uint64_t, std::shared_ptr<const Fd>> files_;
  uint64_t last_handle_ = uint64_t{1} << kHandleBit;
  std::map<std::string, Lock> locks_;
};

}  // namespace stage::fusefs

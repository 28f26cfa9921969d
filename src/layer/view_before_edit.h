#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "layer/layer_internals.h"

namespace stage::layer {

// Records what the view shows before a verb's edit, in order to add a notice for each difference afterwards. It covers
// only the directories that the kernel knows, since nobody can be watching any other. The lock is held for as long as
// it lives.
class Layer::ViewBeforeEdit {
 public:
  ViewBeforeEdit(Layer& layer, const LayerLock& lock, const Transaction& steps,
                 std::span<const std::string> moved_paths);

  // Call this once the nodes have been reconciled with the edit.
  void notice_differences();

 private:
  // What a name shows. With neither field it is absent.
  struct Meaning {
    std::optional<Record> staged;
    std::optional<std::string> workspace_path;
  };
  struct Contents {
    std::optional<std::string> source;
    std::map<std::string, Meaning> names;  // those with an entry or a claim

    Meaning meaning_of(const std::string& name) const;
  };
  struct KnownChild {
    Pin node;
    Attributes attributes;
  };
  struct KnownDirectory {
    Pin node;
    size_t depth;
    Contents contents;
    std::map<std::string, KnownChild> children;  // those that the edit may concern
  };

  Contents contents_of(const Node& directory) const;
  void compare(const KnownDirectory& directory);
  void notice(const KnownDirectory& directory, const std::string& name, const Meaning& before, bool is_rewritten);

  Layer& layer_;
  const LayerLock& lock_;
  std::vector<KnownDirectory> directories_;
  std::multimap<std::string_view, std::string_view> moved_names_;  // by workspace directory
};

}  // namespace stage::layer

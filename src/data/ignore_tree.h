#pragma once

#include <mutex>
#include <string_view>

#include "base/hash.h"
#include "data/ignore_file.h"
#include "data/manifest.h"

namespace stage::layer {

// The ignore rules of all directories of a pinned base. Once they have been added, it is thread-safe.
class IgnoreTree {
 public:
  // Sets a directory's rules, replacing any that it had. Call it before asking about anything in that directory.
  void add(const IgnoreRules& rules);
  // True if a rule matches the path or a directory above it, whether or not git tracks it.
  bool ignores(std::string_view path, bool is_directory) const;
  // Like ignores() for a directory, with the answer cached. It is false for the top of a work tree.
  bool ignores_all_in(std::string_view directory) const;

 private:
  struct Rules {
    IgnoreFile file;
    bool is_top = false;
  };

  bool matches(std::string_view path, bool is_directory) const;

  StringMap<Rules> rules_;
  mutable std::mutex mutex_;             // a leaf
  mutable StringMap<bool> directories_;  // guarded by mutex_; what ignores_all_in() has found
};

}  // namespace stage::layer

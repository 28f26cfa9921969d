#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "state/record.h"

namespace stage::layer {

// What lies under a State: the tree that shows where the stage has changed nothing, and the bytes that its records
// name. All that this folder knows of the outside comes through here, so its tests need no file system. A call may
// throw Error, with cause EACCES where we may not look.
class Lower {
 public:
  virtual ~Lower() = default;

  // Nothing if no entry is there.
  virtual std::optional<Version> stat(std::string_view path) const = 0;
  virtual std::vector<std::string> list(std::string_view directory) const = 0;
  virtual std::string read_link(std::string_view path) const = 0;
  virtual Xattrs xattrs(std::string_view path) const = 0;

  // What a record borrows, also if an apply has taken that out of the tree.
  virtual std::optional<Version> stat_origin(const Origin& origin) const = 0;
  // True if a checkpoint has left a copy of it, which the call above leaves out.
  virtual bool has_standby(const Origin& /*origin*/) const { return false; }
  virtual Xattrs xattrs_of_origin(const Origin& origin) const = 0;

  // The paths that these inodes have in the tree. Each says how many names to look for, and near which path.
  virtual std::vector<std::string> find_names(std::span<const Origin> links) const = 0;

  // Nothing if its bytes cannot be read.
  virtual std::optional<Digest> digest(const Blob& blob) const = 0;
};

// Lower::stat, and nothing where we may not look.
std::optional<Version> stat_if_allowed(const Lower& lower, std::string_view path);

}  // namespace stage::layer

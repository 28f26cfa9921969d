#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "state/record.h"

namespace stage::layer {

// The lower layer, as in overlayfs: the tree that shows wherever the stage has changed nothing. It also gives access to
// the bytes that records name. This folder does all its I/O through this interface, so its tests need no file system.
// Any call may throw Error, with cause EACCES where we may not look.
class Lower {
 public:
  virtual ~Lower() = default;

  // Examines an entry without following a symlink. Returns nothing if no entry is there.
  virtual std::optional<Version> stat(std::string_view path) const = 0;
  virtual std::vector<std::string> list(std::string_view directory) const = 0;
  virtual std::string read_link(std::string_view path) const = 0;
  virtual Xattrs xattrs(std::string_view path) const = 0;

  // The file that a record borrows. If an apply has removed it from the tree, this is the copy that the apply kept.
  virtual std::optional<Version> stat_origin(const Origin& origin) const = 0;
  // True if a checkpoint has made a standby copy of the origin (see layer/standbys.h). stat_origin() ignores such
  // copies.
  virtual bool has_standby(const Origin& /*origin*/) const { return false; }
  // True if `directory`, which is not the root, is still there now that the path `deleted` under it has gone.
  virtual bool outlasts(std::string_view directory, std::string_view /*deleted*/) const {
    return stat(directory).has_value();
  }
  virtual Xattrs xattrs_of_origin(const Origin& origin) const = 0;

  // Searches the tree for all names of these inodes. An Origin's link count says how many to look for, and its path
  // where to start.
  virtual std::vector<std::string> find_names(std::span<const Origin> links) const = 0;

  // The digest of a blob, or nothing if its bytes cannot be read.
  virtual std::optional<Digest> digest(const Blob& blob) const = 0;
};

// Like Lower::stat, but returns nothing instead of throwing EACCES.
std::optional<Version> stat_if_allowed(const Lower& lower, std::string_view path);

}  // namespace stage::layer

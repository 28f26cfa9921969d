#pragma once

#include <map>

#include "data/data_store.h"
#include "data/inode_search.h"
#include "state/lower.h"

namespace stage::layer {

// The Lower that reads a real Workspace. It caches the names that it has found for hard links, so make a new one when
// the workspace may have changed.
class WorkspaceLower : public Lower {
 public:
  WorkspaceLower(const Workspace& workspace, const DataStore& data) : workspace_(workspace), data_(data) {}

  std::optional<Version> stat(std::string_view path) const override { return workspace_.stat(path); }
  std::vector<std::string> list(std::string_view directory) const override;
  std::string read_link(std::string_view path) const override { return workspace_.read_link(path); }
  Xattrs xattrs(std::string_view path) const override { return workspace_.xattrs(path); }
  std::optional<Version> stat_origin(const Origin& origin) const override {
    return data_.stat_without_standby(origin, workspace_);
  }
  bool has_standby(const Origin& origin) const override { return exists(data_.standby_path(origin.version.identity)); }
  Xattrs xattrs_of_origin(const Origin& origin) const override { return data_.xattrs(origin, workspace_); }
  std::vector<std::string> find_names(std::span<const Origin> links) const override;
  std::optional<Digest> digest(const Blob& blob) const override;

 private:
  const Workspace& workspace_;
  const DataStore& data_;
  mutable std::map<Inode, std::vector<std::string>> names_;
};

}  // namespace stage::layer

#pragma once

#include <map>
#include <set>
#include <string>

#include "state/record.h"

namespace stage::layer {

// After `mv a b` in the view and an apply, the workspace's a is called b, but a fork or a checkpoint may still borrow
// from "a". This table says where such inodes went. A path is used only while it still has that very inode, so a stale
// row does no harm.
class RenamedOrigins {
 public:
  // The name of its file in kept/.
  static constexpr std::string_view kName = "renamed";

  // Reads the table. It is empty if its file is missing or damaged.
  explicit RenamedOrigins(const std::string& kept_directory);

  bool is_damaged() const { return is_damaged_; }
  const std::string& file() const { return file_; }
  const std::set<std::string>* paths_of(const Identity& identity) const;

  void add(const Identity& identity, std::string path) { rows_[identity].insert(std::move(path)); }
  // Keeps the inodes for which `is_needed` is true, and returns whether any went.
  template <typename Test>
  bool keep_only(Test is_needed) {
    return std::erase_if(rows_, [&](const auto& row) { return !is_needed(row.first); }) > 0;
  }
  // The caller must hold either the workspace's lock and a shared lease, or the exclusive lease.
  void save() const;

 private:
  std::string file_;
  bool is_damaged_ = false;
  std::map<Identity, std::set<std::string>> rows_;
};

}  // namespace stage::layer

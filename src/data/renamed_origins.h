#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>

#include "state/record.h"

namespace stage::layer {

// The paths to which applies have renamed workspace files that records still borrow. A path counts only while it has
// that very inode, so one that is out of date does no harm.
class RenamedOrigins {
 public:
  // The name of its file in kept/.
  static constexpr std::string_view kName = "renamed";

  // Empty if the file is missing or damaged.
  explicit RenamedOrigins(const std::string& kept_directory);

  bool is_damaged() const { return is_damaged_; }
  const std::string& file() const { return file_; }
  const std::set<std::string>* paths_of(const Identity& identity) const;

  void add(const Identity& identity, std::string path) { rows_[key_of(identity)].insert(std::move(path)); }
  // Keeps the inodes for which `is_needed` is true, and returns whether any went.
  template <typename Test>
  bool keep_only(Test is_needed) {
    return std::erase_if(rows_, [&](const auto& row) { return !is_needed(identity_of(row.first)); }) > 0;
  }
  // For the holder of the workspace's lock and a lease, or of the exclusive lease.
  void save() const;

 private:
  using Key = std::tuple<uint64_t, uint64_t, uint32_t>;
  static Key key_of(const Identity& identity) { return {identity.inode, identity.birth, identity.device}; }
  static Identity identity_of(const Key& key) { return {std::get<0>(key), std::get<1>(key), std::get<2>(key)}; }

  std::string file_;
  bool is_damaged_ = false;
  std::map<Key, std::set<std::string>> rows_;
};

}  // namespace stage::layer

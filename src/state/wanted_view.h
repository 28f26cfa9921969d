#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "state/state.h"

namespace stage::layer {

// What a stage holds for one path. With a base and no record it is a deletion; with neither, the workspace's shows.
struct Shown {
  std::optional<Record> record;
  std::optional<Base> base;

  bool operator==(const Shown&) const = default;
};

Shown shown_at(const State& state, std::string_view path);

// A view as a verb thinks of it: a list of paths, each with its file and the base to merge that from. Paths with the
// same record id are names of one file. It has none of a State's rules: directories above a path, link counts and
// origins are left to rebase().
class WantedView {
 public:
  struct Slot {
    NodeId record = 0;
    std::optional<Base> base;
    bool follows = false;  // follow() was called for it
  };

  // The state is expanded.
  explicit WantedView(const State& state);
  WantedView(const WantedView&) = delete;
  WantedView& operator=(const WantedView&) = delete;

  // Each returns null for none.
  const Record* record(NodeId id) const;
  const Record* record_at(std::string_view path) const;
  const Base* base_at(std::string_view path) const;
  bool is_staged(std::string_view path) const { return record_at(path) != nullptr || base_at(path) != nullptr; }
  std::vector<std::string> names_of(NodeId id) const;
  const std::map<std::string, Slot, std::less<>>& paths() const { return paths_; }
  // With those of hard links that have no name here.
  const std::unordered_map<NodeId, Record>& records() const { return records_; }

  // The record is then that of all paths with its id.
  void show(const std::string& path, Record record);
  void put(Record record);
  // Takes the path's record away, and leaves its base.
  void hide(const std::string& path);
  void set_base(const std::string& path, const std::optional<Base>& base);
  // Has the path show what the workspace has there. What is staged under a directory stays.
  void follow(const std::string& path);
  NodeId new_id() { return next_id_++; }
  NodeId next_id() const { return next_id_; }

 private:
  std::map<std::string, Slot, std::less<>> paths_;
  std::unordered_map<NodeId, Record> records_;
  std::unordered_multimap<NodeId, const std::string*> names_;  // they point to the keys of paths_
  NodeId next_id_;
};

}  // namespace stage::layer

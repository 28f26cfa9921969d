#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "state/state.h"

namespace stage::layer {

// What a stage holds for one path. A base without a record is a deletion. With neither, the view shows the workspace's
// entry.
struct Shown {
  std::optional<Record> record;
  std::optional<Base> base;

  bool operator==(const Shown&) const = default;
};

Shown shown_at(const State& state, std::string_view path);

// A view in the form that is easy for a verb to edit: a list of paths, each with its file and its merge base. Paths
// with the same record id are hard links to one file. None of a State's rules apply: rebase() works out parent
// directories, link counts and origins.
class WantedView {
 public:
  struct Slot {
    NodeId record = 0;
    std::optional<Base> base;
    bool follows = false;  // the verb has asked for this path to show the workspace's entry
  };

  // The state must have been expanded (see expansion.h).
  explicit WantedView(const State& state);
  WantedView(const WantedView&) = delete;
  WantedView& operator=(const WantedView&) = delete;

  // The next three return null if there is no such item.
  const Record* record(NodeId id) const;
  const Record* record_at(std::string_view path) const;
  const Base* base_at(std::string_view path) const;
  bool is_staged(std::string_view path) const { return record_at(path) != nullptr || base_at(path) != nullptr; }
  std::vector<std::string> names_of(NodeId id) const;
  const std::map<std::string, Slot, std::less<>>& paths() const { return paths_; }
  // This includes the records of hard links that have no name in paths().
  const std::unordered_map<NodeId, Record>& records() const { return records_; }

  // Puts a record at a path. It also replaces the record at every other path with the same id.
  void show(const std::string& path, Record record);
  void put(Record record);
  // Takes the path's record away, and leaves its base.
  void hide(const std::string& path);
  void set_base(const std::string& path, const std::optional<Base>& base);
  // Makes the path show what the workspace has there. If it is a directory, what is staged under it stays.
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

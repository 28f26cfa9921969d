#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stager/changes/changes.h"
#include "stager/history/plan.h"

namespace stage::stager {

// One workspace path that the stage would change. A rename has two.
struct Target {
  std::string_view path;
  const Change* change = nullptr;         // null for a file that resolve_git() adds
  const layer::Record* record = nullptr;  // null if the path is to be deleted
  std::optional<layer::Version> present;
  const layer::Base* base = nullptr;
  const Target* moved_from = nullptr;
  const Target* moved_to = nullptr;  // the target that the workspace's file at this path is renamed to
  const Target* parent = nullptr;
  std::vector<const Target*> children;

  // `needs` must be applied if this target is. `needed_by` holds the same edges in the other direction.
  std::vector<const Target*> needs;
  std::vector<const Target*> needed_by;

  bool had_directory() const { return present && S_ISDIR(present->attributes.mode); }
  bool gets_directory() const { return record != nullptr && record->is_directory(); }
  // False if the target is only the old name of a rename, whose change is listed under the new name.
  bool is_own_change() const { return change != nullptr && change->path == path; }
};

// The targets of one volume by path, with their dependencies. The object points into its constructor's arguments.
class Targets {
 public:
  Targets(const layer::Snapshot& snapshot, const Changes& changes);
  Targets(const Targets&) = delete;
  Targets& operator=(const Targets&) = delete;

  const layer::Snapshot& snapshot() const { return snapshot_; }
  store::Volume volume() const { return snapshot_.volume(); }
  Place place(const Target& target) const { return {volume(), std::string(target.path)}; }

  // The targets are sorted by path.
  const std::vector<const Target*>& all() const { return all_; }
  const Target* find(std::string_view path) const;
  // The targets under a directory, and the directory's own if it has one.
  std::vector<const Target*> within(std::string_view directory) const;
  // Adds a target for a path that has none.
  const Target& add(const std::string& path);

  // A no-op is a staged entry or claim that changes nothing, because the workspace has the same. The record is null for
  // a claim.
  struct NoOp {
    std::string path;
    const layer::Record* record;
  };
  const std::vector<NoOp>& no_ops() const { return no_ops_; }
  // If the record is a hard link and one of its names is a no-op, returns that name.
  const std::string* no_op_name_of(const layer::Record& record) const;

 private:
  Target& at(const std::string& path);
  void link_dependencies();
  void find_no_ops();

  const layer::Snapshot& snapshot_;
  std::map<std::string, Target, std::less<>> by_path_;
  std::vector<const Target*> all_;
  std::vector<NoOp> no_ops_;
  std::map<const layer::Record*, std::string> no_op_names_;
};

using TargetEdges = std::vector<const Target*> Target::*;

// Calls `visit` for each of `start` and, where it returns true, for what `edges` leads to from there.
template <typename Visit>
void visit_reachable(std::vector<const Target*> start, TargetEdges edges, Visit visit) {
  while (!start.empty()) {
    const Target& target = *start.back();
    start.pop_back();
    if (visit(target)) start.insert(start.end(), (target.*edges).begin(), (target.*edges).end());
  }
}

}  // namespace stage::stager

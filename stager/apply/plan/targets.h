#pragma once

#include <map>
#include <string>
#include <vector>

#include "stager/apply/commit/prepare.h"
#include "stager/changes/changes.h"

namespace stage::stager {

// One workspace path that the stage would change. A rename has two.
struct Target {
  std::string_view path;
  const Change* change = nullptr;         // null for a file that the git unit adds
  const layer::Record* record = nullptr;  // null if the path is to be emptied
  std::optional<layer::Version> present;
  const layer::Base* base = nullptr;
  Target* moved_from = nullptr;
  Target* moved_to = nullptr;  // where what the workspace has here goes
  Target* parent = nullptr;
  std::vector<Target*> children;

  // What must be applied if this is, and the same the other way round.
  std::vector<Target*> needs;
  std::vector<Target*> needed_by;

  // Set if it takes back what the user has committed: see reverts.h.
  struct Revert {
    std::string reason;                   // as for `conflict`
    std::optional<std::string> old_text;  // from before those commits, unless it does no more than take them back
  };
  std::optional<Revert> revert;

  bool selected = false;
  std::string conflict;
  std::optional<Draft> draft;  // nothing if the workspace stays as it is here
  bool merged = false;
  bool has_markers = false;
  // Set if only some hunks are chosen: the text that the workspace is to get, and the text that is to stay staged.
  std::optional<std::string> taken;
  std::optional<std::string> rest;

  bool had_directory() const { return present && S_ISDIR(present->attributes.mode); }
  bool gets_directory() const { return record != nullptr && record->is_directory(); }
  // False for the old name of a rename that nothing else takes.
  bool is_own_change() const { return change != nullptr && change->path == path; }
};

// The changes of one volume by path, with what each depends on. It points into its arguments.
class Targets {
 public:
  Targets(const layer::Snapshot& snapshot, const Changes& changes);
  Targets(const Targets&) = delete;
  Targets& operator=(const Targets&) = delete;

  const layer::Snapshot& snapshot() const { return snapshot_; }
  store::Volume volume() const { return snapshot_.volume(); }
  Place place(const Target& target) const { return {volume(), std::string(target.path)}; }

  // In the order of their paths.
  const std::vector<Target*>& all() const { return all_; }
  Target* find(std::string_view path);
  // All under a directory, and its own if it has one.
  std::vector<Target*> within(std::string_view directory);
  // For a path that has none.
  Target& add(const std::string& path);

  // The entries and claims that are no change, since the workspace is the same. The record is null for a claim.
  struct Idle {
    std::string path;
    const layer::Record* record;
    std::optional<bool> settles;  // whether it leaves the stage; if not set, it does where a PATH covers it
  };
  std::vector<Idle>& idle() { return idle_; }
  const std::vector<Idle>& idle() const { return idle_; }
  // A name of a hard link that is no change, if the record has one.
  const std::string* idle_name_of(const layer::Record& record) const;

 private:
  Target& at(const std::string& path);
  void link_dependencies();
  void find_idle();

  const layer::Snapshot& snapshot_;
  std::map<std::string, Target, std::less<>> by_path_;
  std::vector<Target*> all_;
  std::vector<Idle> idle_;
  std::map<const layer::Record*, std::string> idle_names_;
};

// Calls `visit` for each of `start` and, where it returns true, for what `edges` leads to from there.
template <typename Visit>
void spread(std::vector<Target*> start, std::vector<Target*> Target::*edges, Visit visit) {
  while (!start.empty()) {
    Target& target = *start.back();
    start.pop_back();
    if (visit(target)) start.insert(start.end(), (target.*edges).begin(), (target.*edges).end());
  }
}

}  // namespace stage::stager

#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "stager/changes/changes.h"
#include "stager/pack/git_export.h"

namespace stage::pack {

// Turns the checkpoints and the present state of a stage into the views of a pack, and writes the bytes of each file
// once.
class ViewExport {
 public:
  // All arguments but the last must outlive this object.
  ViewExport(ArchiveWriter& archive, const GitExport& git, const Secrets& secrets, const policy::Rules& rules,
             bool includes_ignored);

  // Adds one view. Call it for the checkpoints, oldest first, and then without a checkpoint for the present.
  void add(stager::Snapshots& snapshots, const GitMoment& git, const std::optional<Checkpoint>& checkpoint);

  // Writes the bytes unless the pack has them already, and returns their SHA-256.
  std::string store(const layer::Content& content);

  Bases& bases() { return bases_; }
  // These three describe the view that was added last.
  const Entries& entries() const { return entries_; }
  const std::map<std::string, std::string>& left_out() const { return left_out_; }
  size_t ignored() const { return ignored_; }

 private:
  // What the sender's base has at a path. If `entry` is nullopt, that is what the base's commit has.
  struct Described {
    std::optional<BaseEntry> entry;
    uint32_t mode = 0;        // including the file type; 0 if nothing is there
    bool is_present = false;  // true if the receiver's base will have the workspace's present bytes
  };
  struct Source {
    const layer::Snapshot& snapshot;
    std::string path;  // relative to the volume
    const layer::Base* base;
    const std::optional<layer::Version>& present;
  };

  void add_volume(const layer::Snapshot& snapshot);
  std::string name_in_pack(const layer::Snapshot& snapshot, const std::string& path) const;
  bool travels(const std::string& name, const stager::Change& change);
  bool is_secret(const std::string& name, const std::string& old_name, const stager::Change& change) const;
  void add_change(const layer::Snapshot& snapshot, const stager::Change& change);
  Entry entry_of(const layer::Snapshot& snapshot, const stager::Change& change, const std::string& source,
                 const Described& base);
  void add_committed(const layer::Snapshot& snapshot);
  void link_names();

  const Described& describe(const std::string& name, const Source& source, const layer::Record* record);
  Described describe_anew(const std::string& name, const Source& source, const layer::Record* record);
  Described describe_absence(const std::string& name) const;
  std::string store(const layer::Snapshot& snapshot, const stager::Change& change);

  void finish_view(const std::optional<Checkpoint>& checkpoint);

  ArchiveWriter& archive_;
  const GitExport& git_export_;
  const Secrets& secrets_;
  const policy::Rules& rules_;
  const bool includes_ignored_;
  std::set<std::string> stored_;
  StringMap<std::string> checksums_;  // a cache, by a key that identifies a file's version
  StringMap<Described> described_;    // a cache, by path and version

  // These describe the view that is being read.
  const GitMoment* git_ = nullptr;
  std::set<std::string_view> committed_;
  Entries entries_;
  std::map<std::string, std::optional<BaseEntry>> needed_;
  std::map<const layer::Record*, std::set<std::string>> links_;
  std::map<std::string, std::string> left_out_;
  size_t ignored_ = 0;

  // The result so far. The other three describe its last base and view.
  Bases bases_;
  std::map<std::string, std::optional<BaseEntry>> settled_;
  Entries earlier_;
  std::optional<GitState> earlier_git_;
};

}  // namespace stage::pack

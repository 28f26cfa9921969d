#pragma once

#include <optional>
#include <string>
#include <unordered_set>

#include "data/data_store.h"
#include "state/state.h"

namespace stage::stager {

// Builds a transaction path by path, and keeps the invariants of a State. The workspace is as it is to be afterwards.
// Visit a directory before what is in it.
class Rewrite {
 public:
  Rewrite(const layer::State& present, const layer::Workspace& workspace, const layer::DataStore& data);

  const layer::State& state() const { return state_; }
  const layer::Workspace& workspace() const { return workspace_; }

  // Has the view show what the workspace has at `path`. A directory with entries stays.
  void unstage(const std::string& path);
  // Has the view show the record there. False if the view has no directory above it.
  bool stage(const std::string& path, layer::Record record);
  // Has the view show nothing there, if the path is claimed.
  void clear(const std::string& path);
  // Has the view show a directory with these attributes, over the workspace's if it has one. Entries stay.
  void stage_directory(const std::string& path, layer::Record record);
  // With nothing, releases the claim.
  void claim(const std::string& path, const std::optional<layer::Base>& base);
  void put(layer::Record record) { state_.apply(layer::Put{std::move(record)}); }
  // For a hard link that the view showed under a name which has no entry.
  void let_go(layer::NodeId id) { unlinked_.insert(id); }

  // Stores bytes that the transaction is to name.
  layer::Blob store(std::string_view bytes) { return area_.pack(bytes); }
  // `content` is what a regular file held at that version.
  layer::Base base_of(const std::string& path, const layer::Version& version,
                      const std::optional<layer::Content>& content);
  // For a file with its own content.
  void replace_content(const layer::Record& record, const layer::Blob& blob);

  // Clears away the records that hold nothing any more, and makes the stored bytes durable.
  layer::Transaction finish();

 private:
  std::optional<layer::NodeId> open_directory(std::string_view path);
  layer::Record over_workspace(const std::string& path, const layer::Record& record, const layer::Version& live) const;
  void prune_directories();
  void drop_nameless_records();

  const layer::State& present_;
  const layer::Workspace& workspace_;
  layer::State state_;
  layer::Area area_;
  std::unordered_set<layer::NodeId> unlinked_;  // the records that have lost a name
  std::unordered_set<std::string> visited_;     // the directories that may now hold nothing
  std::pair<std::string, std::optional<layer::NodeId>> last_directory_{"", layer::kRootId};
};

}  // namespace stage::stager

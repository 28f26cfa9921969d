#pragma once

#include <optional>
#include <string>

#include "stager/pin/base_draft.h"

namespace stage::stager {

// Records entries of the real workspace in a draft, as they are now.
class RealFiles {
 public:
  explicit RealFiles(BaseDraft& draft);

  BaseDraft& draft() const { return draft_; }
  const layer::Workspace& workspace() const { return workspace_; }
  // These three return nothing where we lack permission.
  std::optional<layer::Version> stat(std::string_view path) const;
  std::vector<DirectoryEntry> list(std::string_view directory) const;
  std::optional<std::string> read(std::string_view path) const;

  // Returns an entry with no source for its bytes. It gets no stamp if a write within the same clock tick could still
  // go unnoticed.
  layer::PinnedEntry entry_of(const layer::Version& version) const;
  // Adds the directory and those above it, where the draft lacks them. One that the workspace lacks gets default
  // attributes.
  void add_directory(std::string_view path);
  // Returns the entry for anything but a directory, and stores a copy of a file's bytes. Returns nothing if the file
  // has gone.
  std::optional<layer::PinnedEntry> copy(std::string_view path, const layer::Version& version);
  // Adds all that is at or under a path, except what the draft already has.
  void add_all(const std::string& path);

 private:
  BaseDraft& draft_;
  layer::Workspace workspace_;
  Time tick_;  // no file gets an earlier ctime from now on
};

}  // namespace stage::stager

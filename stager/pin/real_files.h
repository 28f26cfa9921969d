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
  // Both give nothing where we may not look.
  std::optional<layer::Version> stat(std::string_view path) const;
  std::vector<DirectoryEntry> list(std::string_view directory) const;
  std::optional<std::string> read(std::string_view path) const;

  // An entry without a source. It has no stamp if a write might yet come within the same tick of the clock.
  layer::PinnedEntry entry_of(const layer::Version& version) const;
  // The directory and those above it, where the draft lacks them. One that the workspace lacks is made up.
  void add_directory(std::string_view path);
  // Any other entry, with a copy of a file's bytes. Nothing if it has gone.
  std::optional<layer::PinnedEntry> copy(std::string_view path, const layer::Version& version);
  // All that is at or under a path, but for what the draft has.
  void add_all(const std::string& path);

 private:
  BaseDraft& draft_;
  layer::Workspace workspace_;
  Time tick_;  // no file gets an earlier ctime from now on
};

}  // namespace stage::stager

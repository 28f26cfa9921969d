#pragma once

#include <optional>

#include "data/data_store.h"
#include "state/wanted_view.h"

namespace stage::stager {

// A verb's change to one volume, made within Editor::edit(). The verb amends view(), and commits the steps from
// finish().
class ViewEdit {
 public:
  // Whether the workspace is still the one that the verb planned against. Once an apply has moved files, the state can
  // no longer be compared with it, so that step is skipped.
  enum class Workspace { as_planned, already_changed };

  ViewEdit(const layer::State& present, const layer::Workspace& workspace, const layer::DataStore& data,
           Workspace moment = Workspace::as_planned);

  const layer::State& present() const { return present_; }
  // The present state in normal form, as a Snapshot would have it.
  const layer::State& seen() const { return seen_; }
  const layer::Workspace& workspace() const { return workspace_; }
  const layer::DataStore& data() const { return data_; }
  layer::WantedView& view() { return *view_; }
  const layer::WantedView& view() const { return *view_; }
  // Replaces the wanted view by that of another state, whose moved directories must be expanded.
  void want(const layer::State& state) { view_.emplace(state); }

  layer::Transaction finish() const;

 private:
  const layer::State& present_;
  const layer::Workspace& workspace_;
  const layer::DataStore& data_;
  layer::State seen_;
  std::optional<layer::WantedView> view_;
};

// True if the two, either of which may be null, are the same file with the same content and attributes. Names and what
// a directory holds do not count.
bool same_record(const layer::Record* one, const layer::Record* other);
inline const layer::Record* record_of(const layer::Shown& shown) {
  return shown.record ? &*shown.record : nullptr;
}

// True if the record at a path changes nothing but times: it shows the workspace's file there, and under each of its
// other names.
bool only_follows(const layer::WantedView& view, const std::string& path);
// Returns the record with other contents and the present time. The blob must be frozen.
layer::Record with_content(layer::Record record, const layer::Blob& blob);
// Returns a base for the given version of a file, whose bytes the frozen blob holds.
layer::Base base_of_blob(const layer::Version& version, const layer::Blob& blob, const layer::DataStore& data);

}  // namespace stage::stager

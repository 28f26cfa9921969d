#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "data/data_store.h"
#include "layer/compare.h"
#include "stager/history/plan.h"

// Helpers that read or create one entry of a real directory.
namespace stage::stager {

// The workspace changed between the plan and the move. Nothing is lost, and a new plan may succeed.
class ConcurrentChange : public Error {
 public:
  // This form is for a change in the stage, made through the view.
  ConcurrentChange();
  explicit ConcurrentChange(const std::string& path);
};

// The real directories under a stage's volumes.
class Roots {
 public:
  explicit Roots(store::Stage stage) : stage_(std::move(stage)) {}

  const store::Stage& stage() const { return stage_; }
  const layer::Workspace& operator[](store::Volume volume) const;
  std::optional<layer::Version> stat(const Place& place) const { return (*this)[place.volume].stat(place.path); }
  layer::SharedFd parent(const Place& place) const { return (*this)[place.volume].directory(parent_of(place.path)); }
  void forget_directories() const;

 private:
  store::Stage stage_;
  mutable std::optional<layer::Workspace> workspace_;
  mutable std::optional<layer::Workspace> git_;
};

// Reads the entry's xattrs and symlink target. The digest is left unset.
Image image_at(const layer::Workspace& workspace, const std::string& path, const layer::Version& version);

// Creates an empty entry of the image's type. For a regular file, the descriptor is open for writing.
Fd create_entry(int directory, const std::string& name, const Image& image, const std::string& shown);
// Opens an entry with O_PATH, without following a symlink. Returns an empty Fd if there is no such entry.
Fd open_entry(int directory, const std::string& name);
// Gives an entry the owner, xattrs and mode of `wanted`, and its times if `with_times`. `had` are its xattrs so far.
void give_attributes(int entry, const Image& wanted, const layer::Xattrs& had, bool with_times,
                     const std::string& shown);
// Sets the atime and mtime. It does nothing to another user's file, whose times only the owner may set.
void give_times(int entry, const layer::Attributes& wanted, const std::string& shown);

}  // namespace stage::stager

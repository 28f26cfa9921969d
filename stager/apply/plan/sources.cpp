#include "stager/apply/plan/sources.h"

#include "layer/compare.h"

namespace stage::stager {
namespace {

// Whether the workspace's inode at `path` can become the target's file. It must already have the right attributes:
// changing them would affect its other names, which may lie outside the workspace.
bool can_reuse_inode(const Target& target, const Targets& targets, const TargetSet& selected, const Image& image,
                     std::string_view path) {
  const layer::Workspace& workspace = targets.snapshot().workspace();
  const Target* holder = targets.find(path);
  const bool leaves = holder != nullptr && holder != &target && selected.contains(holder);
  if (!leaves && !(holder == nullptr && shows_workspace(targets.snapshot().state(), path))) return false;
  const auto live = workspace.stat(path);
  const auto key = [](const layer::Attributes& a) { return std::tuple(a.mode, a.uid, a.gid, a.mtime); };
  return live && key(live->attributes) == key(image.attributes()) &&
         layer::same_xattrs(image.xattrs, workspace.xattrs(path));
}

// True for a name of a hard link whose bytes equal the workspace's. Its other names are no change and stay, so a new
// inode would split this name from them.
bool is_unchanged_link(const Target& target, const layer::Snapshot& snapshot) {
  const layer::Record& record = *target.record;
  if (record.attributes.links < 2 || !record.origin || record.origin->path == target.path) return false;
  const auto live = snapshot.workspace().stat(record.origin->path);
  return live && live->identity == record.origin->version.identity && live->attributes.links > 1 &&
         equals_workspace(snapshot, record, record.origin->path, *live);
}

}  // namespace

Source choose_source(const Target& target, const Targets& targets, const TargetSet& selected, const Image& image,
                     std::optional<std::string_view> followed, std::optional<std::string> merged) {
  const layer::Snapshot& snapshot = targets.snapshot();
  const layer::Record& record = *target.record;
  Source source;
  if (record.attributes.links > 1) source.group = {record.id, merged ? digest_of(*merged).low : 0};
  source.bytes = std::move(merged);
  if (const std::string* name = targets.no_op_name_of(record); name != nullptr && snapshot.workspace().stat(*name)) {
    source.workspace_inode = *name;
  } else if (followed && can_reuse_inode(target, targets, selected, image, *followed)) {
    source.workspace_inode = *followed;
  } else if (!source.bytes && is_unchanged_link(target, snapshot)) {
    source.workspace_inode = record.origin->path;
  }
  if (followed) {
    source.content = [&snapshot, path = std::string(*followed)] { return content_at(snapshot.workspace(), path); };
  } else {
    source.content = [&snapshot, &record] { return snapshot.content(record); };
  }
  return source;
}

}  // namespace stage::stager

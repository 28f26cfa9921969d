#include "stager/apply/commit/rewrite.h"

#include <algorithm>

#include "base/text.h"
#include "layer/compare.h"
#include "stager/git/index.h"

namespace stage::stager {
namespace {

using layer::NodeId;
using layer::Record;

constexpr uint8_t kOwnChange = layer::kOwnMode | layer::kOwnOwner | layer::kOwnXattrs | layer::kOwnContent;

std::string last_name(std::string_view path) {
  return std::string(stage::name_of(path));
}

}  // namespace

Rewrite::Rewrite(const layer::State& present, const layer::Workspace& workspace, const layer::DataStore& data)
    : present_(present), workspace_(workspace), state_(present), area_(data) {
  workspace_.forget_directories();
  // It goes again if it comes to hold nothing.
  if (state_.record(layer::kRootId) == nullptr) put(layer::borrowing_record(layer::kRootId, "", *workspace_.stat("")));
}

Record Rewrite::over_workspace(const std::string& path, const Record& record, const layer::Version& live) const {
  Record over = layer::borrowing_record(record.id, path, live);
  const layer::Attributes shown = layer::merge_attributes(record, live.attributes);
  over.attributes.mode = shown.mode;
  over.attributes.uid = shown.uid;
  over.attributes.gid = shown.gid;
  over.former_paths = record.former_paths;
  if (shown.mode != live.attributes.mode) over.own |= layer::kOwnMode;
  if (shown.uid != live.attributes.uid || shown.gid != live.attributes.gid) over.own |= layer::kOwnOwner;
  if ((!record.borrows() || record.owns(layer::kOwnXattrs)) &&
      !layer::same_xattrs(record.xattrs, workspace_.xattrs(path))) {
    over.own |= layer::kOwnXattrs;
    over.xattrs = record.xattrs;
  }
  return over;
}

// The view's directory at `path`, with a record, and showing the workspace's entries if the workspace has one there.
std::optional<NodeId> Rewrite::open_directory(std::string_view path) {
  if (last_directory_.second && last_directory_.first == path) return last_directory_.second;
  NodeId id = layer::kRootId;
  std::string reached;
  for (const Name name : components_of(path)) {
    reached = join(reached, name);
    const Record* record = state_.child(id, name);
    if (record != nullptr && !record->is_directory()) return std::nullopt;
    const bool is_new = visited_.insert(reached).second;
    if (record != nullptr && (record->borrows() || !is_new)) {
      id = record->id;
      continue;
    }
    const auto live = workspace_.stat(reached);
    if (record != nullptr) {
      id = record->id;
      if (is_directory(live)) stage_directory(reached, *record);
      continue;
    }
    if (!is_directory(live) || state_.claim(reached) != nullptr) return std::nullopt;
    const NodeId parent = std::exchange(id, state_.match(*live).id);
    put(layer::borrowing_record(id, reached, *live));
    state_.apply(layer::Link{parent, std::string(name), id});
  }
  last_directory_ = {std::string(path), id};
  return id;
}

void Rewrite::stage_directory(const std::string& path, Record record) {
  // It may go without a claim only under a directory that shows the workspace's too.
  if (!path.empty()) open_directory(parent_of(path));
  const Record* old = state_.find(path);
  const bool is_there = old != nullptr && old->is_directory();
  if (is_there) {
    record.id = old->id;
  } else if (path.empty()) {
    record.id = layer::kRootId;
  } else if (state_.record(record.id) != nullptr) {
    record.id = state_.next_id();
  }
  if (const auto live = workspace_.stat(path); is_directory(live)) {
    record = over_workspace(path, record, *live);
    if (!path.empty()) claim(path, record.own != 0 ? std::optional(layer::Base{*live}) : std::nullopt);
  }
  visited_.insert(path);
  if (is_there || path.empty()) {
    put(std::move(record));
  } else {
    stage(path, std::move(record));
  }
}

void Rewrite::unstage(const std::string& path) {
  if (!path.empty() && !open_directory(parent_of(path))) {
    if (!workspace_.stat(path)) claim(path, std::nullopt);
    return;
  }
  const Record* record = state_.find(path);
  if (record == nullptr || !record->is_directory()) {
    if (record != nullptr) clear(path);
    return claim(path, std::nullopt);
  }
  if (const auto live = workspace_.stat(path); is_directory(live)) {
    return stage_directory(path, layer::borrowing_record(record->id, path, *live));
  }
  // Whether it can go is known once what is in it has been visited.
  visited_.insert(path);
  Record vanishing = *record;
  vanishing.own &= ~kOwnChange;
  vanishing.origin = layer::Origin{path, {{}, record->attributes}};
  put(std::move(vanishing));
}

bool Rewrite::stage(const std::string& path, Record record) {
  const auto parent = open_directory(parent_of(path));
  if (!parent) return false;
  clear(path);
  state_.apply(layer::Link{*parent, last_name(path), record.id});
  put(std::move(record));
  return true;
}

void Rewrite::clear(const std::string& path) {
  const auto parent = open_directory(parent_of(path));
  const Record* record = parent ? state_.child(*parent, stage::name_of(path)) : nullptr;
  if (record == nullptr) return;
  unlinked_.insert(record->id);
  state_.apply(layer::Unlink{*parent, last_name(path)});
}

void Rewrite::claim(const std::string& path, const std::optional<layer::Base>& base) {
  if (base) {
    state_.apply(layer::Claim{path, *base});
  } else if (!path.empty()) {
    state_.apply(layer::Release{path});
  }
}

layer::Base Rewrite::base_of(const std::string& path, const layer::Version& version,
                             const std::optional<layer::Content>& content) {
  layer::Base base{version};
  if (S_ISLNK(version.attributes.mode) && workspace_.stat(path) == version) {
    base.digest = digest_of(workspace_.read_link(path));
  }
  if (!content || content->size > kLargestText) return base;
  const std::string bytes = content->read_all();
  base.digest = digest_of(bytes);
  if (!looks_binary(bytes) || looks_like_index(bytes)) base.text = store(bytes);
  return base;
}

void Rewrite::replace_content(const Record& record, const layer::Blob& blob) {
  Record replaced = record;
  replaced.blob = blob;
  replaced.attributes.size = blob.size;
  replaced.attributes.blocks = (blob.size + S_BLKSIZE - 1) / S_BLKSIZE;
  replaced.attributes.mtime = replaced.attributes.ctime = Time::now();
  put(std::move(replaced));
}

void Rewrite::prune_directories() {
  std::vector<std::string> paths(visited_.begin(), visited_.end());
  std::ranges::sort(paths, std::greater());
  for (const std::string& path : paths) {
    const Record* record = state_.find(path);
    if (record == nullptr || !record->is_directory() || !record->borrows() || record->origin->path != path) continue;
    if ((record->own & kOwnChange) != 0) continue;
    const auto live = workspace_.stat(path);
    const bool is_empty = state_.entries(record->id) == nullptr;
    if (!is_empty && !is_directory(live)) {
      // It was to go, or the workspace's has, but it still holds something.
      const Record* old = present_.record(record->id);
      if (old != nullptr && !old->borrows()) put(*old);
    } else if (is_empty && (!is_directory(live) || state_.claims_in(path) == nullptr)) {
      const NodeId id = record->id;
      if (!path.empty()) {
        const std::string_view parent = parent_of(path);
        state_.apply(layer::Unlink{parent.empty() ? layer::kRootId : state_.find(parent)->id, last_name(path)});
      }
      claim(path, std::nullopt);
      state_.apply(layer::Drop{id});
    }
  }
}

void Rewrite::drop_nameless_records() {
  std::unordered_set<NodeId> named{layer::kRootId};
  for (const auto& [directory, entries] : state_.all_entries()) {
    for (const auto& [name, id] : entries) named.insert(id);
  }
  std::unordered_set<uint64_t> claimed;
  for (const auto& [directory, claims] : state_.all_claims()) {
    for (const auto& [name, base] : claims) {
      if (base.version.attributes.links > 1) claimed.insert(base.version.identity.inode);
    }
  }
  // A hard link whose staged names are all deleted still answers for the others, for as long as the deletions last.
  std::vector<NodeId> nameless;
  for (const auto& [id, record] : state_.records()) {
    if (named.contains(id)) continue;
    const bool answers =
        record.origin && !record.is_directory() && record.origin->version.attributes.links > 1 &&
        (claimed.contains(record.origin->version.identity.inode) || (record.own != 0 && !unlinked_.contains(id)));
    if (!answers) nameless.push_back(id);
  }
  for (const NodeId id : nameless) state_.apply(layer::Drop{id});
}

layer::Transaction Rewrite::finish() {
  visited_.insert("");
  prune_directories();
  drop_nameless_records();
  area_.sync();
  return layer::difference(present_, state_);
}

}  // namespace stage::stager

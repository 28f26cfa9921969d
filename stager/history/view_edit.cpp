#include "stager/history/view_edit.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "data/workspace_lower.h"
#include "stager/git/index.h"
#include "state/normal_form.h"
#include "state/rebase.h"

namespace stage::stager {
namespace {

using layer::Record;

constexpr uint8_t kOwnChange = layer::kOwnMode | layer::kOwnOwner | layer::kOwnXattrs | layer::kOwnContent;

}  // namespace

ViewEdit::ViewEdit(const layer::State& present, const layer::Workspace& workspace, const layer::DataStore& data,
                   Workspace moment)
    : present_(present), workspace_(workspace), data_(data), seen_(present) {
  workspace.forget_directories();
  if (moment == Workspace::as_planned) catch_up(seen_, layer::WorkspaceLower(workspace, data));
  view_.emplace(seen_);
}

layer::Transaction ViewEdit::finish() const {
  workspace_.forget_directories();
  return rebase(present_, *view_, layer::WorkspaceLower(workspace_, data_));
}

bool same_record(const Record* one, const Record* other) {
  if (one == nullptr || other == nullptr) return one == other;
  const auto key = [](const Record& r) {
    return std::tie(r.id, r.attributes.mode, r.attributes.uid, r.attributes.gid, r.xattrs, r.target);
  };
  if (key(*one) != key(*other)) return false;
  if (one->is_directory()) return true;
  if ((one->own & kOwnChange) != (other->own & kOwnChange)) return false;
  if (!one->borrows()) return one->blob == other->blob && one->attributes.mtime == other->attributes.mtime;
  const auto own_time = [](const Record& r) { return r.owns(layer::kOwnMtime) ? r.attributes.mtime : Time{}; };
  return one->origin->version.identity == other->origin->version.identity && own_time(*one) == own_time(*other);
}

bool only_follows(const layer::WantedView& view, const std::string& path) {
  const Record& record = *view.record_at(path);
  return (record.own & kOwnChange) == 0 && std::ranges::all_of(view.names_of(record.id), [&](const std::string& name) {
           const layer::Base* base = record.is_directory() ? nullptr : view.base_at(name);
           return base != nullptr ? base->version.identity == record.origin->version.identity
                                  : record.origin->path == name;
         });
}

Record with_content(Record record, const layer::Blob& blob) {
  record.blob = blob;
  record.attributes.size = blob.size;
  record.attributes.blocks = (blob.size + S_BLKSIZE - 1) / S_BLKSIZE;
  record.attributes.mtime = record.attributes.ctime = Time::now();
  return record;
}

layer::Base base_of_blob(const layer::Version& version, const layer::Blob& blob, const layer::DataStore& data) {
  layer::Base base{version};
  if (blob.size > kLargestText) return base;
  try {
    const std::string bytes = data.open(blob).read_all();
    base.digest = digest_of(bytes);
    if (!looks_binary(bytes) || looks_like_index(bytes)) base.text = blob;
  } catch (const Error& error) {
    if (error.cause() != EIO) throw;  // With no digest in the base, any later edit of the user's is a conflict.
  }
  return base;
}

}  // namespace stage::stager

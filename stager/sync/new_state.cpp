// Turning what a sync has decided for each path into the state over the new base.

#include <unistd.h>

#include "data/workspace_lower.h"
#include "layer/compare.h"
#include "stager/git/directories.h"
#include "stager/history/view_edit.h"
#include "stager/pin/carry.h"
#include "stager/sync/file_merge.h"
#include "state/rebase.h"

namespace stage::stager {

using layer::Record;

layer::State FileMerge::finish(layer::Area& area) {
  next_.use_base(draft_.id());  // The base is read again, since publishing gave its renewed entries their times.
  layer::WantedView wanted(view_.state());
  for (const auto& [path, outcome] : outcomes_) {
    if (outcome.kind == Outcome::as_in_base) {
      wanted.follow(path);
      continue;
    }
    if (outcome.version.mode == 0) {
      wanted.hide(path);
    } else if (outcome.kind == Outcome::unchanged) {
      carry(path, wanted, area);
    } else {
      write(path, outcome.version, wanted, area);
    }
    claim(path, wanted, area);
  }
  free_from_old_base(wanted, area);
  return least_state(view_.state(), wanted, layer::WorkspaceLower(next_, view_.data()));
}

// Keeps showing a file of the old base that the new base lacks or has changed, by giving the stage its own copy.
void FileMerge::carry(const std::string& path, layer::WantedView& wanted, layer::Area& area) const {
  if (view_.state().find(path) != nullptr) return;
  const auto old = view_.workspace().stat(path);
  const auto next = next_.stat(path);
  const bool stays = old && next && old->identity == next->identity && old->attributes.mode == next->attributes.mode;
  if (!stays) wanted.show(path, detached(view_, path, wanted.new_id(), area));
}

// A staged file keeps its record, so that a program which has it open goes on writing to it.
void FileMerge::write(const std::string& path, const FileVersion& version, layer::WantedView& wanted,
                      layer::Area& area) const {
  const Record* old = view_.state().find(path);
  const Time now = Time::now();
  Record record{.id = wanted.new_id(), .attributes = {.atime = now, .uid = geteuid(), .gid = getegid(), .links = 1}};
  const bool is_in_git = outer_git_directory(view_.volume(), path).has_value();
  if (old != nullptr && !is_in_git && (old->attributes.mode & S_IFMT) == version.type() &&
      (old->is_directory() || old->attributes.links == 1)) {
    record = {.id = old->id,
              .attributes = view_.attributes(*old),
              .xattrs = view_.xattrs(*old),
              .former_paths = old->former_paths};
  }
  record.attributes.mode = version.mode;
  record.attributes.mtime = record.attributes.ctime = now;
  if (record.is_file() || S_ISLNK(version.mode)) {
    const auto content = version.content();
    if (!content) throw_system_error("read", path, EIO);
    if (record.is_file()) record = with_content(std::move(record), area.store(*content));
    if (!record.is_file()) record.attributes.size = (record.target = content->read_all()).size();
  }
  // The index gets the time of the pin, so that git rereads every file edited since: see write_clean_checkout().
  if (is_git_index(view_.volume(), path)) record.attributes.mtime = draft_.info().pinned_at;
  wanted.show(path, std::move(record));
}

void FileMerge::claim(const std::string& path, layer::WantedView& wanted, layer::Area& area) const {
  const auto next = next_.stat(path);
  const Record* record = wanted.record_at(path);
  const layer::Base* old = view_.state().claim(path);
  if (record == nullptr && outcomes_.at(path).version.mode != 0) return wanted.follow(path);
  // This directory has a record only because something in it is staged, and needs no claim.
  if (record != nullptr && old == nullptr && record->is_directory() && record->borrows() &&
      record->origin->path == path)
    return;
  if (old != nullptr && next && old->version.untouched_in(*next)) return;
  auto base = base_at(next_, path, area);
  if (base && old != nullptr) base->has_unseen_edit = old->has_unseen_edit;
  wanted.set_base(path, base);
}

// Gives each record its own bytes, unless the new base has its origin unchanged.
void FileMerge::free_from_old_base(layer::WantedView& wanted, layer::Area& area) const {
  std::vector<Record> freed;
  for (const auto& [id, record] : wanted.records()) {
    if (!record.origin || id == layer::kRootId) continue;
    const std::string& origin = record.origin->path;
    const auto next = next_.stat(origin);
    const bool is_at_home = wanted.record_at(origin) == &record;
    const bool is_same = next && next->identity == record.origin->version.identity;
    const bool is_ignored = view_.workspace().pinned()->manifest().find(origin) == nullptr &&
                            next_.pinned()->manifest().find(origin) == nullptr && (next || !record.is_directory());
    // A moved directory may not borrow, since it would show whatever the new base adds under its old name.
    const bool may_borrow = record.is_directory() ? is_at_home && layer::is_directory(next)
                                                  : is_same && (is_at_home || wanted.base_at(origin) != nullptr);
    if (!may_borrow && !is_ignored) freed.push_back(detached(view_, record, area));
  }
  for (Record& record : freed) wanted.put(std::move(record));
}

}  // namespace stage::stager

#include "stager/history/new_times.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "layer/compare.h"
#include "stager/git/directories.h"
#include "stager/git/work_trees.h"

namespace stage::stager {
namespace {

using layer::Record;
using layer::Version;

// A regular file that a view shows: staged, or else the workspace's.
struct ShownFile {
  const Record* record = nullptr;
  Version version;
};

std::optional<ShownFile> file_of(const Record& record, const ViewEdit& edit) {
  if (!record.is_file()) return std::nullopt;
  const auto live = record.borrows() ? edit.data().stat(*record.origin, edit.workspace()) : std::nullopt;
  return ShownFile{&record, live ? Version{live->identity, merge_attributes(record, live->attributes)}
                                 : Version{{}, record.attributes}};
}

std::optional<ShownFile> workspace_file(const ViewEdit& edit, std::string_view path) {
  try {
    const auto live = edit.workspace().stat(path);
    return live && S_ISREG(live->attributes.mode) ? std::optional(ShownFile{nullptr, *live}) : std::nullopt;
  } catch (const Error& error) {
    if (error.cause() != EACCES) throw;
    return std::nullopt;
  }
}

std::optional<ShownFile> seen_file(const ViewEdit& edit, const std::string& path) {
  if (const Record* record = edit.seen().find(path)) return file_of(*record, edit);
  return shows_workspace(edit.seen(), path) ? workspace_file(edit, path) : std::nullopt;
}

std::optional<ShownFile> wanted_file(const ViewEdit& edit, const std::string& path) {
  if (const Record* record = edit.view().record_at(path)) return file_of(*record, edit);
  if (edit.view().base_at(path) != nullptr) return std::nullopt;
  const auto slot = edit.view().paths().find(path);
  const bool follows = slot != edit.view().paths().end() && slot->second.follows;
  for (std::string_view above = parent_of(path); !above.empty(); above = parent_of(above)) {
    const Record* record = edit.view().record_at(above);
    const bool is_in_place = record != nullptr && record->borrows() && record->origin->path == above;
    const bool hides = record != nullptr ? !record->is_directory() || !(is_in_place || follows)
                                         : edit.view().base_at(above) != nullptr;
    if (hides) return std::nullopt;
  }
  return workspace_file(edit, path);
}

bool has_own_bytes(const ShownFile& file) {
  return file.record != nullptr && !file.record->borrows();
}

std::optional<layer::Content> content_of(const ShownFile& file, const std::string& path, const ViewEdit& edit) {
  try {
    if (file.record == nullptr) return content_at(edit.workspace(), path);
    if (has_own_bytes(file)) return edit.data().open(file.record->blob);
    auto borrowed = edit.data().open(*file.record->origin, edit.workspace());
    return borrowed ? std::optional(std::move(borrowed->content)) : std::nullopt;
  } catch (const Error& error) {
    if (error.cause() != EACCES && error.cause() != EIO) throw;
    return std::nullopt;
  }
}

void set_time(layer::WantedView& view, const std::string& path, const ShownFile& file, Time mtime) {
  Record record;
  if (file.record != nullptr) {
    record = *file.record;
  } else {
    // The record gets the id that the file already has in the view. So it keeps its inode number, and covers its other
    // hard links.
    record = layer::borrowing_record(layer::State().match(file.version).id, path, file.version);
    if (const Record* taken = view.record(record.id)) {
      const bool is_it = taken->origin && taken->origin->version.identity == file.version.identity &&
                         taken->origin->version.attributes.links > 1;
      if (is_it) record = *taken;
      if (!is_it) record.id = view.new_id();
    }
    view.set_base(path, layer::Base{file.version});
  }
  record.own |= layer::kOwnMtime;
  record.attributes.mtime = mtime;
  record.attributes.ctime = std::max(Time::now(), mtime);
  view.show(path, std::move(record));
}

bool holds_own_files(const layer::WantedView& view) {
  return std::ranges::any_of(view.paths(), [&](const auto& entry) {
    const Record* record = view.record(entry.second.record);
    return record != nullptr && record->is_file() && !record->borrows() && !is_in_git(entry.first);
  });
}

}  // namespace

std::vector<uint32_t> rank_by_age(std::span<const AgedFile> files, const layer::Workspace& workspace) {
  if (files.size() < 2) return std::vector<uint32_t>(files.size(), 1);
  WorkTrees trees(workspace);
  std::vector<std::pair<bool, Time>> keys;
  keys.reserve(files.size());
  for (const AgedFile& file : files) keys.emplace_back(!trees.ignores(file.path, false), file.mtime);
  std::vector<std::pair<bool, Time>> order = keys;
  std::ranges::sort(order);
  std::vector<uint32_t> ranks;
  ranks.reserve(keys.size());
  for (const auto& key : keys) ranks.push_back(std::ranges::lower_bound(order, key) - order.begin() + 1);
  return ranks;
}

bool gets_other_bytes(const ViewEdit& edit, const std::string& path) {
  const auto after = wanted_file(edit, path);
  if (!after) return false;
  const auto before = seen_file(edit, path);
  if (!before) return true;
  if (has_own_bytes(*before) && has_own_bytes(*after) && before->record->blob == after->record->blob) return false;
  if (!has_own_bytes(*before) && !has_own_bytes(*after) && before->version.identity == after->version.identity) {
    return false;
  }
  return before->version.attributes.size != after->version.attributes.size ||
         !layer::same_bytes(content_of(*before, path, edit), content_of(*after, path, edit));
}

void renew_times(ViewEdit& edit, store::Volume volume, const std::vector<std::string>& paths) {
  std::vector<AgedFile> files;
  for (const std::string& path : paths) {
    const auto file = outer_git_directory(volume, path) ? std::nullopt : wanted_file(edit, path);
    if (file) files.push_back({path, file->version.attributes.mtime});
  }
  const std::vector<uint32_t> ranks = rank_by_age(files, edit.workspace());
  const Time now = Time::now();
  for (size_t at = 0; at < files.size(); ++at) {
    const std::string path(files[at].path);
    if (const auto file = wanted_file(edit, path)) set_time(edit.view(), path, *file, ranked_time(now, ranks[at]));
  }
}

void renew_all_times(ViewEdit& edit, store::Volume volume) {
  if (volume != store::Volume::workspace) return;
  std::vector<std::string> paths;
  // A deleted file that comes back needs a new time only if the stage holds written files, which may be a build that
  // was made without it.
  const bool may_hold_build = holds_own_files(edit.view());
  const auto consider = [&](const std::string& path) {
    if (is_in_git(path) || (!may_hold_build && edit.seen().find(path) == nullptr && !seen_file(edit, path))) return;
    if (gets_other_bytes(edit, path)) paths.push_back(path);
  };
  for (const auto& [path, slot] : edit.view().paths()) {
    const Record* wanted = edit.view().record(slot.record);
    if (wanted == nullptr ? !slot.base : !same_record(wanted, edit.seen().find(path))) consider(path);
  }
  for_each_entry(edit.seen(), [&](const std::string& path, const Record& record) {
    if (record.is_file() && !edit.view().paths().contains(path)) consider(path);
  });
  for (const auto& [directory, claims] : edit.seen().all_claims()) {
    for (const auto& [name, base] : claims) {
      const std::string path = join(directory, name);
      if (!edit.view().paths().contains(path) && edit.seen().find(path) == nullptr) consider(path);
    }
  }
  renew_times(edit, volume, paths);
}

void keep_later_times(ViewEdit& edit, const Plan& plan, store::Volume volume) {
  if (volume != store::Volume::workspace || !holds_own_files(edit.view())) return;
  for (const Settlement& settlement : settlements_in(plan, volume)) {
    const std::string& path = settlement.place.path;
    if (!settlement.is_no_op || edit.view().is_staged(path) || is_in_git(path)) continue;
    const auto before = edit.seen().find(path) != nullptr ? seen_file(edit, path) : std::nullopt;
    const auto after = before ? wanted_file(edit, path) : std::nullopt;
    if (!after || before->version.attributes.mtime <= after->version.attributes.mtime) continue;
    set_time(edit.view(), path, *after, before->version.attributes.mtime);
  }
}

}  // namespace stage::stager

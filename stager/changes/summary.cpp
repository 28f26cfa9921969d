#include "stager/changes/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "base/text.h"
#include "stager/changes/overview.h"

namespace stage::stager {
namespace {

size_t& counter_for(Summary& summary, const Change& change) {
  if (change.ignored) return summary.ignored;
  if (is_in_git(change.path)) return summary.in_git;
  if (change.kind == Kind::added) return summary.added;
  if (change.kind == Kind::deleted) return summary.deleted;
  return change.kind == Kind::renamed ? summary.renamed : summary.modified;
}

void append_count(std::string& list, size_t count, std::string_view what) {
  if (count > 0) list += fmt::format("{}{} {}", list.empty() ? "" : ", ", with_commas(count), what);
}

}  // namespace

std::string Summary::text() const {
  std::string kinds;
  append_count(kinds, added, "added");
  append_count(kinds, modified, "modified");
  append_count(kinds, deleted, "deleted");
  append_count(kinds, renamed, "renamed");
  std::string line;
  if (!kinds.empty()) line = fmt::format("{} changed ({})", count_of(files(), "file"), kinds);
  append_count(line, commits, commits == 1 ? "commit" : "commits");
  append_count(line, ignored, !line.empty() ? "ignored" : ignored == 1 ? "ignored change" : "ignored changes");
  append_count(line, in_git, !line.empty() ? "in .git" : in_git == 1 ? "change in .git" : "changes in .git");
  return line.empty() ? "no changes" : line;
}

Summary summarize(const Changes& changes) {
  std::unordered_set<std::string_view> parents;
  for (const Change& change : changes) {
    if (!change.path.empty()) parents.insert(parent_of(change.path));
    if (change.kind == Kind::renamed) parents.insert(parent_of(change.old_path));
  }
  Summary summary;
  for (const Change& change : changes) {
    const bool comes_or_goes = change.kind != Kind::modified && change.kind != Kind::type_changed;
    if (!comes_or_goes || !change.is_directory() || !parents.contains(change.path))
      counter_for(summary, change) += change.folded ? change.folded->leaves : 1;
  }
  return summary;
}

size_t count_changes(const Changes& changes) {
  return changes.empty() ? 0 : std::max<size_t>(summarize(changes).total(), 1);
}

StageCount count_changes(const store::Stage& stage) {
  StageCount count;
  for (const store::Volume volume : stage.applied_volumes()) {
    const Overview overview(stage, volume);
    const layer::Snapshot& snapshot = overview.snapshot();
    if (snapshot.damage()) throw Error(*snapshot.damage(), {}, ExitCode::error, EIO);
    count.changes += count_changes(overview.changes());
    if (volume == store::Volume::workspace) count.changed_files = count_entries(overview.changes());
  }
  return count;
}

}  // namespace stage::stager

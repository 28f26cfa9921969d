#include "stager/apply/plan/git_files.h"

#include <algorithm>
#include <set>

#include "base/temporary_directory.h"
#include "base/text.h"
#include "layer/compare.h"
#include "stager/apply/plan/git_drafts.h"
#include "stager/git/binary.h"
#include "stager/git/layout.h"
#include "stager/git/queries.h"

namespace stage::stager {
namespace {

// The paths that the agent's `git switch` changed, and that none of its later commits or its index change again. The
// switch leads from the commit that the stage started on to the one that its own commits build on.
std::vector<PathChange> changed_by_switch(Refs& refs, const RefMerge::Fate& fate) {
  const Ref head = refs.compare(join(fate.checkout->name, "HEAD"));
  const RefValue start = branch_in(head.base).empty() ? head.base : refs.compare(branch_in(head.base)).base;
  if (!head.stage_moved() || !names_object(start.value_or("")) || !names_object(fate.staged.commit.value_or("")))
    return {};
  Repository& repository = refs.repository();
  const std::vector<Commit> own = commits_only_in_stage(repository, {*fate.staged.commit});
  if (!own.empty() && own.back().parents.empty()) return {};
  const std::string reached = own.empty() ? *fate.staged.commit : own.back().parents.front();

  std::vector<PathChange> changes = paths_between(repository, start, reached);
  if (changes.empty()) return changes;
  std::set<std::string> later;
  for (const auto& more : {paths_between(repository, reached, fate.staged.commit),
                           uncommitted_in_index(repository, GitSide::stage, fate.checkout->name)}) {
    for (const PathChange& change : more) later.insert(change.path);
  }
  std::erase_if(changes, [&](const PathChange& change) { return later.contains(change.path); });
  return changes;
}

// Drops the draft of a file, and the drafts of new directories above it that would now be empty.
void leave_file(const Target& file, Resolutions& resolutions) {
  const auto has_draft = [&](const Target* child) { return resolutions.of(child).draft.has_value(); };
  leave_to_user(&file, resolutions);
  for (const Target* above = file.parent; above != nullptr && !above->present; above = above->parent) {
    if (std::ranges::any_of(above->children, has_draft)) break;
    leave_to_user(above, resolutions);
  }
}

}  // namespace

IndexedFiles indexed_files(const StagedRepository& repository, const Checkout& checkout, const GitGroups& groups,
                           const Decisions& decisions) {
  IndexedFiles files;
  const auto edit = repository.edits.find(checkout.name);
  if (edit == repository.edits.end()) return files;
  std::set<std::pair<std::string_view, std::string_view>> versions;
  for (const IndexRow& row : edit->second.added) {
    files.paths.insert(row.path);
    versions.emplace(row.path, row.id);
    for (const Target* file : groups.files_at(checkout, row)) {
      files.have_markers |= decisions.resolutions.of(file).has_markers;
      if (file->moved_from != nullptr && is_within(file->moved_from->path, *checkout.top)) {
        files.renamed_from.emplace(row.path, relative_to(file->moved_from->path, *checkout.top));
      }
    }
  }
  for (const IndexRow& row : edit->second.removed) {
    files.paths.insert(row.path);
    if (row.is_directory() || versions.contains({row.path, row.id})) continue;
    // The user edited the file and ran `git add` after the stage took its copy. The index entry that the stage replaced
    // has that edit, and the stage's version lacks it.
    for (const Target* file : groups.files_at(checkout, row)) {
      const Resolution& resolution = decisions.resolutions.of(file);
      const bool lacks_users_lines =
          decisions.selected.contains(file) && file->record != nullptr && (resolution.merged || !resolution.draft);
      if (lacks_users_lines && file->base != nullptr && row.mtime > file->base->version.attributes.mtime) {
        files.stale.insert(row.path);
      }
    }
  }
  return files;
}

bool leave_switched_files(StagedRepository& repository, const RefMerge::Fate& fate, const GitGroups& groups,
                          Decisions& decisions) {
  const layer::Snapshot& snapshot = groups.work_tree().snapshot();
  const TemporaryDirectory copies;
  std::vector<const Target*> unedited;
  std::vector<std::pair<const Target*, std::string>> written;  // each with the blob id that the switch gave it
  std::string paths;
  for (const PathChange& change : changed_by_switch(repository.refs, fate)) {
    const Target* file = groups.work_tree().find(join(*fate.checkout->top, change.path));
    if (!decisions.selected.contains(file) || !decisions.resolutions.of(file).draft || file->gets_directory()) continue;
    if (file->record == nullptr) {
      if (change.new_mode == 0) unedited.push_back(file);
      continue;
    }
    const auto content = file->record->is_file() ? staged_content(snapshot, *file->record) : std::nullopt;
    const std::string copy = join(copies.path(), std::to_string(written.size()));
    write_new_file(copy, content ? content->read_all() : file->record->target);
    paths += copy + "\n";
    written.emplace_back(file, change.new_id);
  }
  if (!written.empty()) {
    const std::string output =
        repository.refs.repository().objects().run({"hash-object", "--no-filters", "--stdin-paths"}, paths);
    const std::vector<std::string_view> ids = split(output);
    for (size_t at = 0; at < written.size(); ++at) {
      if (ids.at(at) == written[at].second) unedited.push_back(written[at].first);
    }
  }
  for (const Target* file : unedited) leave_file(*file, decisions.resolutions);
  return !unedited.empty();
}

}  // namespace stage::stager

#include "stager/changes/merge.h"

#include "base/text.h"
#include "layer/compare.h"
#include "stager/git/libgit2.h"

namespace stage::stager {

std::optional<std::string> read_text(const std::optional<layer::Content>& content) {
  if (!content || content->size > kLargestText) return std::nullopt;
  std::string bytes = content->read_all();
  if (looks_binary(bytes)) return std::nullopt;
  return bytes;
}

Merged merge_text(std::string_view base, std::string_view workspace, std::string_view stage, OnConflict on_conflict) {
  const auto input = [](std::string_view text) {
    return git_merge_file_input{GIT_MERGE_FILE_INPUT_VERSION, text.empty() ? "" : text.data(), text.size()};
  };
  const git_merge_file_input ancestor = input(base);
  const git_merge_file_input ours = input(workspace);
  const git_merge_file_input theirs = input(stage);
  git_merge_file_options options{GIT_MERGE_FILE_OPTIONS_VERSION, "base", "workspace", "stage"};
  if (on_conflict == OnConflict::workspace) options.favor = GIT_MERGE_FILE_FAVOR_OURS;
  if (on_conflict == OnConflict::stage) options.favor = GIT_MERGE_FILE_FAVOR_THEIRS;

  git_merge_file_result result{};
  check_git(git().merge_file(&result, &ancestor, &ours, &theirs, &options), "merge a file");
  const GitHandle<git_merge_file_result, &Libgit2::merge_file_result_free> owner(&result);
  return {result.len == 0 ? std::string() : std::string(result.ptr, result.len), result.automergeable != 0};
}

std::optional<std::string> merged_text(const Change& change, const layer::Snapshot& snapshot) {
  const bool moved = change.kind == Kind::renamed;
  const layer::Base* base = moved ? change.old_base : change.base;
  const auto& theirs = moved ? change.old_present : change.present;
  if (!S_ISREG(change.new_type()) || base == nullptr || base->overtaken || !base->text || !theirs) return std::nullopt;
  if (change.record->borrows() || change.kind == Kind::added || base->version.untouched_in(*theirs))
    return std::nullopt;

  const auto old_text = read_text(kept_text(snapshot, *base));
  const auto their_text = read_text(workspace_content(snapshot.workspace(), moved ? change.old_path : change.path));
  const auto own_text = read_text(staged_content(snapshot, *change.record));
  if (!old_text || !their_text || !own_text || old_text == their_text) return std::nullopt;
  Merged merged = merge_text(*old_text, *their_text, *own_text, OnConflict::stop);
  if (!merged.clean) return std::nullopt;
  return std::move(merged.text);
}

}  // namespace stage::stager

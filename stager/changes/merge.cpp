#include "stager/changes/merge.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "layer/compare.h"
#include "stager/git/libgit2.h"
#include "stager/git/merge_rule.h"

namespace stage::stager {
namespace {

Merged refuse(std::string_view reason) {
  return {.clean = false, .refusal = fmt::format("was changed in the workspace too, and {}", reason)};
}

Merged merge_lines(const MergeTexts& texts, const MergeRule& rule, OnConflict on_conflict) {
  const auto input = [](std::string_view text) {
    return git_merge_file_input{GIT_MERGE_FILE_INPUT_VERSION, text.empty() ? "" : text.data(), text.size()};
  };
  // Without a base, a random line stands in for it. An empty base would equal an empty side, and the other side would
  // then win without a conflict.
  const std::string no_base = fmt::format("{}\n", random64());
  const git_merge_file_input ancestor = input(texts.base.value_or(no_base));
  const git_merge_file_input ours = input(texts.workspace);
  const git_merge_file_input theirs = input(texts.stage);
  git_merge_file_options options{GIT_MERGE_FILE_OPTIONS_VERSION, "base", "workspace", "stage"};
  options.marker_size = rule.marker_size;
  if (on_conflict == OnConflict::workspace) options.favor = GIT_MERGE_FILE_FAVOR_OURS;
  if (on_conflict == OnConflict::stage) options.favor = GIT_MERGE_FILE_FAVOR_THEIRS;
  if (texts.base && rule.way == MergeRule::Way::both_sides) options.favor = GIT_MERGE_FILE_FAVOR_UNION;

  git_merge_file_result result{};
  check_git(git().merge_file(&result, &ancestor, &ours, &theirs, &options), "merge a file");
  const GitHandle<git_merge_file_result, &Libgit2::merge_file_result_free> owner(&result);
  return {result.len == 0 ? std::string() : std::string(result.ptr, result.len), result.automergeable != 0};
}

Merged merge_by_driver(const MergeTexts& texts, const MergeRule& rule, OnConflict on_conflict) {
  constexpr int kLastConflictStatus = 125;
  DriverResult result = run_merge_driver(rule, *texts.base, texts.workspace, texts.stage);
  if (result.status == 0) return {.text = std::move(result.text), .is_drivers = true};
  const bool has_failed = result.status > kLastConflictStatus;
  // A driver that gives up leaves the workspace's version, which has no markers to show what the stage wanted.
  if (!has_failed && on_conflict == OnConflict::markers && result.text != texts.workspace) {
    return {.text = std::move(result.text), .clean = false, .is_drivers = true};
  }
  return refuse(fmt::format("its merge driver '{}' {}", rule.name,
                            has_failed ? fmt::format("failed with status {}", result.status) : "found a conflict"));
}

}  // namespace

std::optional<std::string> read_text(const std::optional<layer::Content>& content) {
  if (!content || content->size > kLargestText) return std::nullopt;
  std::string bytes = content->read_all();
  if (looks_binary(bytes)) return std::nullopt;
  return bytes;
}

Merged merge_text(const layer::Snapshot& snapshot, std::string_view path, const MergeTexts& texts,
                  OnConflict on_conflict) {
  if (texts.base == texts.stage || texts.workspace == texts.stage) return {std::string(texts.workspace)};
  if (texts.base == texts.workspace) return {std::string(texts.stage)};
  MergeRule rule;
  try {
    if (!outer_git_directory(snapshot.volume(), path)) rule = find_merge_rule(join(snapshot.workspace().root(), path));
  } catch (const Error& error) {
    return refuse(fmt::format("its merge attribute is not known ({})", error.what()));
  }
  if (rule.way == MergeRule::Way::never) return refuse("its git attributes say not to merge it");
  if (rule.way == MergeRule::Way::driver && texts.base) return merge_by_driver(texts, rule, on_conflict);
  return merge_lines(texts, rule, on_conflict);
}

std::optional<std::string> merge_plainly(const MergeTexts& texts) {
  Merged merged = merge_lines(texts, MergeRule(), OnConflict::stop);
  return merged.clean ? std::optional(std::move(merged.text)) : std::nullopt;
}

std::string merge_favouring_stage(const MergeTexts& texts) {
  return merge_lines(texts, MergeRule(), OnConflict::stage).text;
}

std::optional<std::string> merged_text(const Change& change, const layer::Snapshot& snapshot) {
  const bool moved = change.kind == Kind::renamed;
  const layer::Base* base = moved ? change.old_base : change.base;
  const auto& theirs = moved ? change.old_present : change.present;
  if (!S_ISREG(change.new_type()) || base == nullptr || base->has_unseen_edit || !base->text || !theirs)
    return std::nullopt;
  if (change.record->borrows() || change.kind == Kind::added || base->version.untouched_in(*theirs))
    return std::nullopt;

  const auto old_text = read_text(kept_text(snapshot, *base));
  const auto their_text = read_text(workspace_content(snapshot.workspace(), moved ? change.old_path : change.path));
  const auto own_text = read_text(staged_content(snapshot, *change.record));
  if (!old_text || !their_text || !own_text || old_text == their_text) return std::nullopt;
  Merged merged = merge_text(snapshot, change.path, {*old_text, *their_text, *own_text}, OnConflict::stop);
  if (!merged.clean) return std::nullopt;
  return std::move(merged.text);
}

}  // namespace stage::stager

#include "stager/history/lost_versions.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <iterator>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "data/whole_content.h"
#include "layer/compare.h"
#include "stager/changes/merge.h"
#include "stager/git/work_trees.h"
#include "stager/guards/words.h"
#include "stager/history/git_lookup.h"

namespace stage::stager {
namespace {

constexpr size_t kFilesAtOnce = 200;  // each file holds a descriptor or two

std::optional<layer::Content> content_on_host(const std::string& path) {
  Fd file = try_open_at(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
  if (!file || !S_ISREG(stat_of(file.get()).st_mode)) return std::nullopt;
  return layer::whole_content(std::move(file));
}

bool is_object_id(std::string_view word) {
  return (word.size() == 40 || word.size() == 64) && word.find_first_not_of("0123456789abcdef") == std::string::npos &&
         word.find_first_not_of('0') != std::string::npos;
}

// True if the file now at `path` still has every edit that `content` makes to git's version.
bool lives_on(const layer::Content& content, const std::string& path, const std::string& top) {
  const auto edited = read_text(content);
  const auto now = read_text(content_on_host(path));
  if (!edited || !now) return false;
  if (keeps_edit(std::nullopt, *edited, *now)) return true;
  const auto base = top.empty() ? std::nullopt : GitLookup(top).indexed_text(std::string(relative_to(path, top)));
  return base && keeps_edit(base, *edited, *now);
}

}  // namespace

bool keeps_edit(const std::optional<std::string>& base, std::string_view edited, std::string_view now) {
  if (base) return merge_plainly({*base, edited, now}) == now;
  const std::vector<std::string_view> lines = words_of(now, "\n");
  auto next = lines.begin();
  for (const std::string_view line : words_of(edited, "\n")) {
    next = std::find(next, lines.end(), line);
    if (next == lines.end()) return false;
    ++next;
  }
  return true;
}

void LostVersions::add_lost(OnlyCopy finding) {
  const auto is_same = [&](const OnlyCopy& known) {
    return known.path == finding.path && known.undos == finding.undos;
  };
  if (!has_enough() && std::ranges::none_of(found_, is_same)) found_.push_back(std::move(finding));
}

void LostVersions::add_file(OnlyCopy finding, const std::string& path, const layer::Content& content) {
  if (content.size == 0 || has_enough() || layer::same_bytes(content, content_on_host(path))) return;
  files_.push_back({std::move(finding), path, content});
  if (files_.size() == kFilesAtOnce) judge_files();
}

void LostVersions::add_symlink(OnlyCopy finding, const std::string& path, const std::string& target) {
  if (symlink_target_or_empty(path) == target) return;
  // Git keeps a symlink as a blob of its target.
  add_file(std::move(finding), path, layer::content_in_memory(target));
}

void LostVersions::judge_files() {
  std::map<std::string, std::vector<File>> by_work_tree;  // "" for none
  for (File& file : std::exchange(files_, {})) {
    const auto tree = find_work_tree(std::string(parent_of(file.path)));
    by_work_tree[tree ? tree->top : ""].push_back(std::move(file));
  }
  for (auto& [top, files] : by_work_tree) {
    const GitLookup git(top);
    std::vector<layer::Content> contents;
    for (const File& file : files) contents.push_back(file.content);
    const std::vector<bool> is_blob = top.empty() ? std::vector<bool>(files.size()) : git.has_blobs(contents);
    for (size_t at = 0; at < files.size() && !has_enough(); ++at) {
      File& file = files[at];
      if (is_blob[at]) continue;
      if (!top.empty() && git.has_filtered_blob(file.content, std::string(relative_to(file.path, top)))) continue;
      if (!lives_on(file.content, file.path, top)) add_lost(std::move(file.finding));
    }
  }
}

LostVersions::Ids& LostVersions::ids_for(const OnlyCopy& finding, const std::string& git_directory) {
  return ids_.try_emplace({finding.undos, git_directory}, Ids{finding}).first->second;
}

void LostVersions::add_object_file(const OnlyCopy& finding, const std::string& path, const layer::Content& content) {
  if (exists(path)) return;
  const std::string git_directory(parent_of(parent_of(parent_of(path))));
  const std::string id = std::string(stage::name_of(parent_of(path))) + std::string(stage::name_of(path));
  if (is_object_id(id)) return ids_for(finding, git_directory).objects.push_back(id);
  if (!path.ends_with(".idx")) return;
  const auto packed = exists(git_directory) ? GitLookup(git_directory).objects_in_pack(content) : std::nullopt;
  if (!packed) return add_lost(finding);
  std::ranges::copy(*packed, std::back_inserter(ids_for(finding, git_directory).objects));
}

void LostVersions::add_refs(const OnlyCopy& finding, const std::string& git_directory, std::string_view text) {
  for (const std::string_view word : words_of(text)) {
    if (is_object_id(word)) ids_for(finding, git_directory).commits.emplace_back(word);
  }
}

std::vector<OnlyCopy> LostVersions::finish() && {
  judge_files();
  for (auto& [key, ids] : ids_) {
    const GitLookup git(key.second);
    const bool is_there = exists(join(key.second, "HEAD"));
    if (!is_there || std::ranges::count(git.has_objects(ids.objects), false) > 0 || !git.reaches(ids.commits)) {
      add_lost(std::move(ids.finding));
    }
  }
  return std::move(found_);
}

}  // namespace stage::stager

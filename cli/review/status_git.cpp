#include "cli/review/status_git.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/style.h"
#include "base/text.h"

namespace stage::cli {
namespace {

using stager::GitPath;
using stager::GitReport;
using stager::GitStatus;
using stager::StagedCommit;

constexpr size_t kMostRefs = 8;
constexpr size_t kMostCommits = 10;  // under one ref
constexpr size_t kMostPaths = 12;
constexpr size_t kMostMarkedPaths = 30;
constexpr size_t kLongestSubject = 200;

std::string id_and_subject(const stager::Commit& commit, const ListingOptions& options) {
  return fmt::format("{} {}{}", styled(Style::yellow, stager::short_id(commit.id), options.color),
                     printable(commit.subject.substr(0, kLongestSubject)),
                     commit.subject.size() > kLongestSubject ? "..." : "");
}

std::string list_dropped(const stager::MovedRef& ref, const ListingOptions& options) {
  std::vector<std::string> lines;
  lines.reserve(ref.dropped.size());
  for (const stager::Commit& commit : ref.dropped)
    lines.push_back("    drops " + id_and_subject(commit, options) + "\n");
  return cut_lines(lines, kMostCommits, options, "    ");
}

// For each of the report's refs, a line for each of its commits.
std::vector<std::vector<std::string>> commit_lines(const GitReport& report, const std::vector<GitPath>& paths,
                                                   const ListingOptions& options) {
  const std::set<std::string> guarded = stager::guarded_commits(paths);
  std::vector<std::vector<std::string>> lines(report.refs.size());
  for (const StagedCommit& commit : report.commits) {
    if (commit.is_stash_part && !options.all) continue;
    lines.at(commit.ref)
        .push_back(fmt::format("    {}{}\n", id_and_subject(commit, options),
                               guarded.contains(commit.id) ? styled(Style::magenta, " (guarded)", options.color) : ""));
  }
  return lines;
}

std::string where_changed(const GitPath& path) {
  if (path.commits.empty()) return "in the index";
  const std::string first = "in " + stager::short_id(path.commits.front());
  if (path.is_deleted_again) return first + ", deleted again in " + stager::short_id(path.commits.back());
  return path.commits.size() == 1 ? first : fmt::format("{} and {} more", first, path.commits.size() - 1);
}

std::string git_path_line(const GitStatus& git, const GitPath& path, const ListingOptions& options) {
  std::string marks;
  if (path.guarded) marks += "; guarded";
  if (path.ignored) marks += "; ignored";
  if (const policy::Rule* rule = git.rule_for(path)) {
    marks += fmt::format("; {} rule {}", name_of(rule->rule_class), printable(rule->pattern));
  }
  return fmt::format("  {}  {} ({}{})\n", kind_label(path.kind, options.color),
                     shown_path(path.path, false, options.prefix), where_changed(path),
                     marks.empty() ? "" : styled(Style::magenta, marks, options.color));
}

void write_git_path(const GitStatus& git, JsonWriter& json, const GitPath& path) {
  json.begin_object(JsonWriter::Layout::one_line).path("path", path.path).field("kind", name_of(path.kind));
  json.field("commits", path.commits);
  if (path.is_deleted_again) json.field("deleted_again", true);
  if (!path.is_listed) json.field("only_in_git", true);
  if (path.guarded) json.field("guarded", true);
  if (path.ignored) json.field("ignored", true);
  if (const policy::Rule* rule = git.rule_for(path)) json.field("rule", rule->id);
  json.end_object();
}

}  // namespace

std::string list_git_refs(const GitStatus& git, const ListingOptions& options) {
  std::string text;
  for (const auto& [shown, is_outside, report, paths, is_held] : git.directories()) {
    const bool is_main = report.directory == ".git" || report.directory.empty();
    const std::string lead = is_main ? "  " : fmt::format("  {}: ", printable(shown));
    for (const std::string& note : report.notes) text += lead + note + "\n";
    std::vector<std::string> flags;
    flags.reserve(report.index_flags.size());
    for (const std::string& flag : report.index_flags) flags.push_back(lead + flag + "\n");
    text += cut_lines(flags, kMostPaths, options);
    const auto commits = commit_lines(report, paths, options);
    std::vector<std::string> heads;  // never shortened, since an apply would move the user's checkout
    std::vector<std::string> refs;
    for (size_t at = 0; at < report.refs.size(); ++at) {
      const stager::MovedRef& ref = report.refs[at];
      (ref.name.starts_with("refs/") ? refs : heads)
          .push_back(lead + ref.phrase + "\n" + cut_lines(commits[at], kMostCommits, options, "    ") +
                     list_dropped(ref, options));
    }
    text += cut_lines(refs, kMostRefs, options) + cut_lines(heads, heads.size(), options);
  }
  return text;
}

std::string list_git_paths(const GitStatus& git, const ListingOptions& options) {
  std::vector<std::string> marked;
  std::vector<std::string> others;
  for (const GitStatus::Directory& directory : git.directories()) {
    for (const GitPath& path : directory.paths) {
      if (path.is_listed) continue;
      (path.guarded || git.rule_for(path) != nullptr ? marked : others).push_back(git_path_line(git, path, options));
    }
  }
  return cut_lines(marked, kMostMarkedPaths, options) + cut_lines(others, kMostPaths, options);
}

std::string list_git_guarded(const GitStatus& git, const ListingOptions& options) {
  std::vector<std::string> lines;
  for (const GitStatus::Directory& directory : git.directories()) {
    for (const GitPath& path : directory.paths) {
      if (path.guarded) lines.push_back(git_path_line(git, path, options));
    }
  }
  std::string text = cut_lines(lines, kMostPaths, options);
  for (const std::string& note : git.held()) text += "  " + note + "\n";
  return text;
}

void write_git_status(const GitStatus& git, JsonWriter& json) {
  json.begin_array();
  for (const auto& [shown, is_outside, report, paths, is_held] : git.directories()) {
    json.begin_object().path("directory", shown).field("summary", report.phrases());
    json.field("guarded", is_held);
    if (report.failure) json.field("error", std::string_view(report.failure->what()));
    json.key("refs").begin_array();
    for (const stager::MovedRef& ref : report.refs) {
      json.begin_object(JsonWriter::Layout::one_line)
          .path("name", ref.name)
          .field("from", ref.from)
          .field("to", ref.to);
      if (ref.diverged) json.field("diverged", true);
      json.end_object();
    }
    json.end_array().key("commits").begin_array();
    const std::set<std::string> guarded = stager::guarded_commits(paths);
    for (const StagedCommit& commit : report.commits) {
      json.begin_object(JsonWriter::Layout::one_line).field("id", commit.id).field("subject", commit.subject);
      json.field("author", commit.author).path("ref", report.refs.at(commit.ref).name);
      if (guarded.contains(commit.id)) json.field("guarded", true);
      json.end_object();
    }
    json.end_array().key("dropped_commits").begin_array();
    for (const stager::MovedRef& ref : report.refs) {
      for (const stager::Commit& commit : ref.dropped) {
        json.begin_object(JsonWriter::Layout::one_line).field("id", commit.id).field("subject", commit.subject);
        json.field("author", commit.author).path("ref", ref.name).end_object();
      }
    }
    json.end_array().key("paths").begin_array();
    for (const GitPath& path : paths) write_git_path(git, json, path);
    json.end_array().end_object();
  }
  json.end_array();
}

}  // namespace stage::cli

#include "cli/review/status_git.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>

#include "base/style.h"
#include "base/text.h"
#include "stager/apply/plan/choose.h"
#include "stager/apply/plan/git_groups.h"

namespace stage::cli {
namespace {

using stager::GitPath;
using stager::GitReport;
using stager::StagedCommit;

constexpr size_t kMostRefs = 8;
constexpr size_t kMostCommits = 10;  // under one ref
constexpr size_t kMostPaths = 12;
constexpr size_t kMostMarkedPaths = 30;
constexpr size_t kLongestSubject = 200;

std::set<std::string> guarded_commits(const std::vector<GitPath>& paths) {
  std::set<std::string> ids;
  for (const GitPath& path : paths) {
    if (path.guarded) ids.insert(path.commits.begin(), path.commits.end());
  }
  return ids;
}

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

// The lines of each ref's commits.
std::vector<std::vector<std::string>> commit_lines(const GitReport& report, const std::vector<GitPath>& paths,
                                                   const ListingOptions& options) {
  const std::set<std::string> guarded = guarded_commits(paths);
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

}  // namespace

GitStatus::GitStatus(const std::vector<Volume>& volumes, const policy::Rules& rules, const policy::Rules& watching)
    : watching_(watching) {
  const Volume& workspace = volumes.front();
  std::optional<stager::Classifier> classifier;
  bool may_be_held = false;
  for (const auto& [snapshot, changes] : volumes) {
    may_be_held |= std::ranges::any_of(changes, &stager::Change::guarded);
    std::vector<GitReport> reports = stager::report_git(changes, snapshot);
    commits_ += stager::count_commits(reports);
    for (GitReport& report : reports) {
      if (!classifier) classifier.emplace(workspace.snapshot, rules);
      std::vector<GitPath> paths = stager::find_git_paths(report, workspace.changes, *classifier);
      // The history that a new clone came with is not among the paths, but a guard minds it.
      may_be_held |=
          std::ranges::any_of(paths, &GitPath::guarded) || !report.repository->exists(stager::GitSide::workspace);
      report.repository.reset();  // Its scratch directory must not wait for output, which a closed pipe may end.
      const bool is_outside = snapshot.volume() == store::Volume::git;
      std::string shown = is_outside ? join(snapshot.workspace().root(), report.directory) : report.directory;
      directories_.push_back({std::move(shown), is_outside, std::move(report), std::move(paths)});
    }
  }
  if (directories_.empty()) return;
  matcher_.emplace(watching_);
  if (may_be_held) find_held(volumes, rules);
}

// Only apply's own selection knows all that waits with a guarded path, such as a commit that needs a guarded file.
void GitStatus::find_held(const std::vector<Volume>& volumes, const policy::Rules& rules) {
  std::deque<stager::Targets> owned;
  std::vector<stager::Targets*> targets;
  targets.reserve(volumes.size());
  for (const auto& [snapshot, changes] : volumes) targets.push_back(&owned.emplace_back(snapshot, changes));
  try {
    stager::GitGroups groups(targets);
    stager::Selection everything({});
    held_ = stager::select_for_apply(groups, {}, everything, rules).notes;
    for (const stager::StagedRepository& repository : groups.repositories()) {
      if (held_.empty() || repository.state.parts.empty() || repository.state.has_selected_part()) continue;
      const bool is_outside = repository.targets.volume() == store::Volume::git;
      for (Directory& directory : directories_) {
        directory.is_held |= directory.is_outside == is_outside && directory.report.directory == repository.directory;
      }
    }
  } catch (const Error& error) {
    if (!directories_.front().report.failure) directories_.front().report.failure = error;
  }
}

bool GitStatus::names_folded_path(const stager::Overview& overview) const {
  return std::ranges::any_of(directories_, [&](const Directory& directory) {
    return std::ranges::any_of(directory.paths, [&](const GitPath& path) { return overview.is_folded(path.path); });
  });
}

std::vector<std::string> GitStatus::warnings() const {
  std::vector<std::string> found;
  for (const auto& [shown, is_outside, report, paths, is_held] : directories_) {
    if (!report.failure) continue;
    const std::string remedy = report.failure->remedy().text();
    found.push_back(fmt::format("the commits in {} and their paths may be missing from this list: {}{}{}",
                                printable(shown), report.failure->what(), remedy.empty() ? "" : "; ", remedy));
  }
  return found;
}

std::string GitStatus::list_refs(const ListingOptions& options) const {
  std::string text;
  for (const auto& [shown, is_outside, report, paths, is_held] : directories_) {
    const bool is_main = report.directory == ".git" || report.directory.empty();
    const std::string lead = is_main ? "  " : fmt::format("  {}: ", printable(shown));
    for (const std::string& note : report.notes) text += lead + note + "\n";
    std::vector<std::string> flags;
    flags.reserve(report.index_flags.size());
    for (const std::string& flag : report.index_flags) flags.push_back(lead + flag + "\n");
    text += cut_lines(flags, kMostPaths, options);
    const auto commits = commit_lines(report, paths, options);
    std::vector<std::string> heads;  // never cut, since an apply moves the user's checkout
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

const policy::Rule* GitStatus::rule_for(const GitPath& path) const {
  const policy::Verdict& verdict = matcher_->walk(path.path, false).verdict;
  return verdict.winner > policy::Class::allow && !verdict.rules.empty() ? &watching_.at(verdict.rules[0]) : nullptr;
}

std::string GitStatus::line_of(const GitPath& path, const ListingOptions& options) const {
  std::string marks;
  if (path.guarded) marks += "; guarded";
  if (path.ignored) marks += "; ignored";
  if (const policy::Rule* rule = rule_for(path)) {
    marks += fmt::format("; {} rule {}", name_of(rule->rule_class), printable(rule->pattern));
  }
  return fmt::format("  {}  {} ({}{})\n", kind_label(path.kind, options.color),
                     shown_path(path.path, false, options.prefix), where_changed(path),
                     marks.empty() ? "" : styled(Style::magenta, marks, options.color));
}

std::string GitStatus::list_paths(const ListingOptions& options) const {
  std::vector<std::string> marked;
  std::vector<std::string> others;
  for (const Directory& directory : directories_) {
    for (const GitPath& path : directory.paths) {
      if (path.is_listed) continue;
      (path.guarded || rule_for(path) != nullptr ? marked : others).push_back(line_of(path, options));
    }
  }
  return cut_lines(marked, kMostMarkedPaths, options) + cut_lines(others, kMostPaths, options);
}

std::string GitStatus::list_guarded(const ListingOptions& options) const {
  std::vector<std::string> lines;
  for (const Directory& directory : directories_) {
    for (const GitPath& path : directory.paths) {
      if (path.guarded) lines.push_back(line_of(path, options));
    }
  }
  std::string text = cut_lines(lines, kMostPaths, options);
  for (const std::string& note : held_) text += "  " + note + "\n";
  return text;
}

void GitStatus::write_path(JsonWriter& json, const GitPath& path) const {
  json.begin_object(JsonWriter::Layout::one_line).path("path", path.path).field("kind", name_of(path.kind));
  json.field("commits", path.commits);
  if (path.is_deleted_again) json.field("deleted_again", true);
  if (!path.is_listed) json.field("only_in_git", true);
  if (path.guarded) json.field("guarded", true);
  if (path.ignored) json.field("ignored", true);
  if (const policy::Rule* rule = rule_for(path)) json.field("rule", rule->id);
  json.end_object();
}

void GitStatus::write_json(JsonWriter& json) const {
  json.begin_array();
  for (const auto& [shown, is_outside, report, paths, is_held] : directories_) {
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
    const std::set<std::string> guarded = guarded_commits(paths);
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
    for (const GitPath& path : paths) write_path(json, path);
    json.end_array().end_object();
  }
  json.end_array();
}

}  // namespace stage::cli

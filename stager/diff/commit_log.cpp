#include "stager/diff/commit_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "base/style.h"
#include "base/text.h"
#include "stager/changes/git_summary.h"
#include "stager/changes/selection.h"
#include "stager/git/refs.h"

namespace stage::stager {
namespace {

// Each git process gets this many commits. That bounds the memory, and lets the first page show early.
constexpr size_t kCommitsAtOnce = 50;

Git::Arguments arguments_for(const GitReport& report, const std::vector<std::string>& paths, LogForm form,
                             const PatchOptions& options) {
  Git::Arguments arguments{"--literal-pathspecs",
                           "diff-tree",
                           "--stdin",
                           "--always",
                           "--root",
                           "-r",
                           "-c",
                           "--find-renames",
                           "--pretty=medium",
                           "--no-ext-diff",
                           "--no-textconv",
                           "--ignore-submodules=none",
                           "--encoding=UTF-8",
                           "--no-color"};
  if (form == LogForm::patch) arguments.emplace_back(options.binary ? "--binary" : "--patch");
  if (form == LogForm::stat) arguments.emplace_back("--stat=80");
  if (form == LogForm::name_status) arguments.emplace_back("--name-status");
  if (form == LogForm::names) arguments.emplace_back("--name-only");
  if (form == LogForm::patch) arguments.push_back(fmt::format("--unified={}", options.hunks.context));
  if (form == LogForm::patch && options.by_words) arguments.emplace_back("--word-diff=plain");
  if (options.hunks.ignores_white_space) arguments.emplace_back("--ignore-all-space");
  if (!report.work_tree.empty()) {
    arguments.push_back(fmt::format("--src-prefix=a/{}/", report.work_tree));
    arguments.push_back(fmt::format("--dst-prefix=b/{}/", report.work_tree));
  }
  arguments.emplace_back("--");
  if (std::ranges::any_of(paths, [&](const std::string& path) { return is_within(report.work_tree, path); })) {
    return arguments;
  }
  for (const std::string& path : paths) {
    if (is_within(path, report.work_tree)) arguments.emplace_back(relative_to(path, report.work_tree));
  }
  return arguments;
}

// Colours the output of `git diff-tree`. We cannot ask git for colours, since we could not tell them from escape codes
// that an agent put in a message or a file. Messages are indented and the lines of a hunk start with a sign, so neither
// can pass for a heading.
class LogWriter {
 public:
  LogWriter(const GitReport& report, const PatchOptions& options, const Sink& sink)
      : report_(report), options_(options), sink_(sink) {}

  void write(std::string_view line) {
    if (next_ < report_.commits.size() && line == "commit " + report_.commits[next_].id) return write_heading();
    if (line.starts_with("diff --")) {
      in_header_ = true;
      sign_columns_ = 0;
    } else if (line.starts_with("@@")) {
      in_header_ = false;
      // A merge's hunk starts with "@@@", and has a column of signs for each parent.
      sign_columns_ = options_.by_words ? 0 : line.find_first_not_of('@') - 1;
      return write(Style::cyan, line);
    }
    const std::string_view signs = line.substr(0, sign_columns_);
    if (in_header_ && !line.empty()) return write(Style::bold, line);
    if (signs.find('+') != std::string_view::npos) return write(Style::green, line);
    if (signs.find('-') != std::string_view::npos) return write(Style::red, line);
    sink_(options_.shown(line) + "\n");
  }

 private:
  void write(Style style, std::string_view line) const {
    sink_(styled(style, options_.shown(line), options_.color) + "\n");
  }

  void write_heading() {
    const StagedCommit& commit = report_.commits[next_++];
    const std::string place = report_.work_tree.empty() ? "" : " in " + printable(report_.work_tree);
    write(Style::yellow, fmt::format("commit {} ({}{})", commit.id,
                                     printable(short_ref_name(report_.refs.at(commit.ref).name)), place));
    in_header_ = false;
    sign_columns_ = 0;
  }

  const GitReport& report_;
  const PatchOptions& options_;
  const Sink& sink_;
  size_t next_ = 0;  // the index of the commit whose heading comes next
  bool in_header_ = false;
  size_t sign_columns_ = 0;
};

}  // namespace

std::vector<GitReport> read_commits(const store::Stage& stage, std::optional<uint32_t> mark,
                                    std::list<layer::Snapshot>& snapshots) {
  std::vector<GitReport> reports;
  for (const store::Volume volume : stage.applied_volumes()) {
    const layer::Snapshot& snapshot = snapshots.emplace_back(stage, volume, mark);
    for (GitReport& report : report_git(find_real_changes(snapshot), snapshot)) {
      reports.push_back(std::move(report));
    }
  }
  return reports;
}

void drop_commits(std::vector<GitReport>& reports, const std::vector<GitReport>& earlier) {
  std::unordered_set<std::string_view> ids;
  for (const GitReport& report : earlier) {
    for (const StagedCommit& commit : report.commits) ids.insert(commit.id);
  }
  for (GitReport& report : reports) {
    std::erase_if(report.commits, [&](const StagedCommit& commit) { return ids.contains(commit.id); });
  }
}

void select_commits(std::vector<GitReport>& reports, const std::vector<std::string>& paths) {
  if (paths.empty()) return;
  Selection selection(paths);
  for (GitReport& report : reports) {
    read_paths(report);
    std::erase_if(report.commits, [&](const StagedCommit& commit) {
      bool is_covered = false;
      for (const PathChange& change : commit.paths) is_covered |= selection.covers(join(report.work_tree, change.path));
      return !is_covered;
    });
  }
  if (std::ranges::none_of(reports, [](const GitReport& report) { return report.failure.has_value(); })) {
    selection.require_matches();
  }
}

void write_commits(const std::vector<GitReport>& reports, const std::vector<std::string>& paths, LogForm form,
                   const PatchOptions& options, const Sink& sink) {
  bool is_first = true;
  for (const GitReport& report : reports) {
    const Git::Arguments arguments = arguments_for(report, paths, form, options);
    LogWriter writer(report, options, sink);
    for (size_t start = 0; start < report.commits.size(); start += kCommitsAtOnce) {
      std::string ids;
      for (size_t at = start; at < std::min(start + kCommitsAtOnce, report.commits.size()); ++at) {
        ids += report.commits[at].id + "\n";
      }
      const std::string output = report.repository->objects().run(arguments, ids);
      if (!std::exchange(is_first, false)) sink("\n");
      for (const std::string_view line : split(output)) writer.write(line);
    }
  }
}

}  // namespace stage::stager

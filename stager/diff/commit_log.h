#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "stager/changes/git_report.h"
#include "stager/diff/patch.h"

// The staged commits, as `git log --patch` shows commits.
namespace stage::stager {

enum class LogForm { patch, stat, name_status, names };

// Reports on the git directories of each applied volume, at `mark` or else now. It adds the snapshots that the reports
// point into to `snapshots`.
std::vector<GitReport> read_commits(const store::Stage& stage, std::optional<uint32_t> mark,
                                    std::list<layer::Snapshot>& snapshots);
// Drops the commits that `earlier` has too.
void drop_commits(std::vector<GitReport>& reports, const std::vector<GitReport>& earlier);
// Drops the commits that change nothing at or under `paths`, in the workspace. A path that none changes is an Error,
// unless some report is incomplete.
void select_commits(std::vector<GitReport>& reports, const std::vector<std::string>& paths);

// Writes the commits, newest first, limited to `paths` if there are any. Git's attributes and configuration are not
// consulted, so no external diff or textconv program runs, and a text file cannot be hidden as binary.
void write_commits(const std::vector<GitReport>& reports, const std::vector<std::string>& paths, LogForm form,
                   const PatchOptions& options, const Sink& sink);

}  // namespace stage::stager

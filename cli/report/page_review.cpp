#include "cli/report/page_review.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <set>

#include "base/text.h"
#include "cli/report/observed.h"
#include "cli/report/policy_flags.h"
#include "observe/digest.h"
#include "stager/changes/classifier.h"
#include "stager/changes/git_paths.h"
#include "stager/changes/git_summary.h"
#include "stager/changes/summary.h"
#include "stager/diff/patch.h"
#include "stager/git/refs.h"
#include "stager/history/checkpoints.h"
#include "stager/history/steps.h"

namespace stage::cli {
namespace {

using PathSet = std::set<std::string, std::less<>>;

constexpr size_t kRoomForPatches = 8 << 20;  // for the changes, and again for the steps
constexpr size_t kRoomForGuarded = 1 << 20;
constexpr size_t kStepsWithFiles = 200;  // the latest
constexpr size_t kFilesOfStep = 200;

class Secrets {
 public:
  Secrets(store::Catalogue& catalogue, const policy::Rules& today) {
    matchers_.emplace_back(today);
    for (const policy::Rules& rules : policies_of(catalogue, "")) matchers_.emplace_back(rules);
    // A file keeps its rule when it is renamed or linked, which only the events tell.
    observe::Observations(catalogue, {}).for_each_event([&](const observe::Event& event, int64_t /*mount*/) {
      if (event.rule.starts_with("fs.warn.") || event.rule.starts_with("fs.ask.")) seen_.insert(event.path);
    });
  }

  bool covers(std::string_view path) const {
    return seen_.contains(path) || std::any_of(matchers_.begin(), matchers_.end(), [&](const auto& matcher) {
             return matcher.walk(path, false).verdict.watched;
           });
  }

 private:
  std::list<policy::Matcher> matchers_;
  PathSet seen_;
};

// The paths and the times that a filter leaves.
class Scope {
 public:
  Scope(store::Catalogue& catalogue, const observe::Filter& filter) : directories_(filter.paths) {
    if (filter.mount_id.empty() && filter.ops.empty() && filter.rules.empty()) return;
    observe::Observations observations(catalogue, filter);
    const bool is_only_a_run = filter.ops.empty() && filter.rules.empty();
    observed_.emplace();
    observations.for_each_path([&](const std::string& path, std::span<const observe::OpCounters> ops) {
      const observe::Activity activity(ops);
      if (!is_only_a_run || activity.was_changed()) observed_->insert(path);
      if (activity.changes[static_cast<size_t>(observe::Op::rename_to)]) moved_.insert(path);
    });
    if (filter.mount_id.empty() || observations.mounts().empty()) return;
    first_ms_ = observations.mounts().front().started_ms;
    last_ms_ = observations.mounts().front().ended_ms.value_or(INT64_MAX);
  }

  bool narrows_paths() const { return observed_ || !directories_.empty(); }
  bool covers_time(int64_t time_ms) const { return first_ms_ <= time_ms && time_ms <= last_ms_; }

  bool covers(std::string_view path) const {
    const auto holds_it = [&](const std::string& directory) { return is_within(path, directory); };
    if (!directories_.empty() && std::ranges::none_of(directories_, holds_it)) return false;
    if (!observed_ || observed_->contains(path)) return true;
    while (!(path = parent_of(path)).empty()) {
      if (moved_.contains(path)) return true;
    }
    return false;
  }

  bool covers(std::string_view path, std::string_view old_path) const {
    return covers(path) || (!old_path.empty() && covers(old_path));
  }

 private:
  std::vector<std::string> directories_;
  std::optional<PathSet> observed_;
  PathSet moved_;
  int64_t first_ms_ = 0;
  int64_t last_ms_ = INT64_MAX;
};

// Turns deltas into the page's files, with their patches for as long as there is room.
class FileLister {
 public:
  FileLister(const Secrets& secrets, size_t room) : secrets_(secrets), room_(room) {}

  bool is_cut() const { return is_cut_; }

  observe::ChangedFile file_of(const stager::Delta& delta) {
    observe::ChangedFile file{.path = delta.path(), .old_path = delta.is_rename() ? delta.before->path : ""};
    file.kind = !delta.before ? "added" : !delta.after ? "deleted" : delta.is_rename() ? "renamed" : "modified";
    const stager::PatchOptions options{.escape = true, .withhold = [&](auto path) { return secrets_.covers(path); }};
    stager::Omissions omissions;
    const auto keep = [&](std::string_view text) {
      if (file.patch.size() <= room_) file.patch += text;
    };
    if (room_ > 0) stager::write_patch({delta}, options, keep, omissions);
    file.is_cut = room_ == 0 || file.patch.size() > room_;
    if (file.is_cut) file.patch.resize(file.patch.rfind('\n', room_) + 1);
    is_cut_ |= file.is_cut;
    room_ = file.is_cut ? 0 : room_ - file.patch.size();
    return file;
  }

 private:
  const Secrets& secrets_;
  size_t room_;
  bool is_cut_ = false;
};

class PageReviewer {
 public:
  PageReviewer(Context& context, store::Catalogue& catalogue, const observe::Filter& filter)
      : rules_(rules_in_force(context)), secrets_(catalogue, rules_), scope_(catalogue, filter) {
    for (const store::Volume volume : context.stage().applied_volumes()) {
      const layer::Snapshot& snapshot = snapshots_.emplace_back(context.stage(), volume);
      stager::classify(changes_.emplace_back(stager::find_real_changes(snapshot)), snapshot, rules_);
      if (snapshot.damage()) review_.remarks.push_back(*snapshot.damage());
    }
  }

  observe::Review review() {
    auto changes = changes_.begin();
    for (const layer::Snapshot& snapshot : snapshots_) {
      add_guarded(snapshot, *changes);
      add_commits(snapshot, *changes++);
    }
    add_files();
    add_steps();
    return std::move(review_);
  }

 private:
  void add_files() {
    stager::Changes changes = changes_.front();
    std::erase_if(changes, [&](const auto& change) { return !scope_.covers(change.path, change.old_path); });
    review_.summary = stager::summarize(changes).text();
    stager::Deltas deltas = stager::deltas_of(snapshots_.front(), changes);
    stager::prepare_patch(deltas, false);
    PathSet guarded;
    for (const observe::ChangedFile& file : review_.guarded) guarded.insert(file.path);
    FileLister lister(secrets_, kRoomForPatches);
    for (const stager::Delta& delta : deltas) {
      review_.files.emplace_back(lister.file_of(delta)).is_guarded = guarded.contains(delta.path());
    }
    if (lister.is_cut()) {
      review_.remarks.push_back(
          fmt::format("The diff is cut at {}; `stage diff` has all of it.", size_text(kRoomForPatches)));
    }
  }

  // In .git and among the ignored files too, where a patch does not look.
  void add_guarded(const layer::Snapshot& snapshot, const stager::Changes& changes) {
    const bool is_outside = snapshot.volume() == store::Volume::git;
    FileLister lister(secrets_, kRoomForGuarded);
    for (const stager::Change& change : changes) {
      if (!change.guarded || change.is_directory()) continue;
      if (is_outside ? scope_.narrows_paths() : !scope_.covers(change.path, change.old_path)) continue;
      observe::ChangedFile file;
      for (stager::Delta& delta : stager::deltas_of(snapshot, {change})) {
        stager::keep_only_files(delta);
        if ((delta.before || delta.after) && delta.path() == change.path) file = lister.file_of(delta);
      }
      file.path = is_outside ? join(snapshot.workspace().root(), change.path) : change.path;
      file.old_path = change.old_path;
      file.kind = change.kind == stager::Kind::type_changed ? "modified" : name_of(change.kind);
      file.is_guarded = true;
      file.guard_reason = change.guard_reason;
      review_.guarded.push_back(std::move(file));
    }
  }

  void add_commits(const layer::Snapshot& snapshot, const stager::Changes& changes) {
    for (stager::GitReport& report : stager::report_git(changes, snapshot)) {
      stager::Classifier classifier(snapshots_.front(), rules_);
      PathSet guarded;
      for (const stager::GitPath& path : stager::find_git_paths(report, changes_.front(), classifier)) {
        if (path.guarded) guarded.insert(path.commits.begin(), path.commits.end());
      }
      if (report.failure) review_.remarks.push_back(fmt::format("Commits may be missing: {}", report.failure->what()));
      for (const stager::StagedCommit& commit : report.commits) {
        if (commit.is_fetched || commit.is_stash_part) continue;
        observe::ShownCommit shown{stager::short_id(commit.id), commit.subject,
                                   stager::short_ref_name(report.refs.at(commit.ref).name),
                                   guarded.contains(commit.id)};
        for (const stager::PathChange& change : commit.paths) {
          if (std::string path = join(report.work_tree, change.path); scope_.covers(path))
            shown.paths.push_back(std::move(path));
        }
        if (!shown.paths.empty() || !scope_.narrows_paths()) review_.commits.push_back(std::move(shown));
      }
    }
  }

  void add_steps() {
    const layer::Snapshot& snapshot = snapshots_.front();
    std::map<uint32_t, observe::Checkpoint> steps;
    for (const layer::Mark& mark : snapshot.state().marks()) {
      if (mark.kind != layer::MarkKind::internal && scope_.covers_time(mark.time.unix_ms()))
        steps[mark.id] = {mark.time.unix_ms(), stager::ref_of(mark.id), mark.label};
    }
    if (steps.empty()) return;
    const size_t listed = std::min(steps.size(), kStepsWithFiles);
    const uint32_t first_listed = std::prev(steps.end(), static_cast<ptrdiff_t>(listed))->first;
    stager::for_each_step(snapshot, [&](uint32_t end, stager::Deltas deltas) {
      if (!steps.contains(end)) return;
      std::erase_if(deltas, [&](const auto& delta) { return !scope_.covers(delta.path(), delta.moved_from); });
      if (deltas.empty() && scope_.narrows_paths()) return void(steps.erase(end));
      stager::mark_ignored(deltas, snapshot.workspace());
      const stager::Omissions omissions = stager::prepare_patch(deltas, false);
      observe::Checkpoint& step = steps.at(end);
      step.file_count = deltas.size();
      step.ignored_count = omissions.ignored;
      step.changes_git = omissions.git > 0;
      deltas.resize(end < first_listed ? 0 : std::min(deltas.size(), kFilesOfStep));
      FileLister lister(secrets_, kRoomForPatches / listed);
      for (const stager::Delta& delta : deltas) step.files.push_back(lister.file_of(delta));
    });
    for (auto& [id, step] : steps) review_.checkpoints.push_back(std::move(step));
  }

  const policy::Rules rules_;
  const Secrets secrets_;
  const Scope scope_;
  std::list<layer::Snapshot> snapshots_;  // by volume
  std::list<stager::Changes> changes_;
  observe::Review review_;
};

}  // namespace

observe::Review review_for_page(Context& context, store::Catalogue& catalogue, const observe::Filter& filter) {
  if (!context.stage().exists()) return {.summary = stager::Summary().text()};
  return PageReviewer(context, catalogue, filter).review();
}

}  // namespace stage::cli

#include "stager/review/page_review.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <set>

#include "base/path.h"
#include "base/text.h"
#include "observe/digest.h"
#include "policy/past_policies.h"
#include "stager/changes/classifier.h"
#include "stager/changes/git_paths.h"
#include "stager/changes/git_summary.h"
#include "stager/changes/summary.h"
#include "stager/diff/patch.h"
#include "stager/git/refs.h"
#include "stager/history/checkpoints.h"
#include "stager/history/steps.h"
#include "stager/review/git_status.h"

namespace stage::stager {
namespace {

using PathSet = std::set<std::string, std::less<>>;

constexpr size_t kRoomForPatches = 8 << 20;  // bytes, for the changes and again for all steps together
constexpr size_t kRoomForGuarded = 1 << 20;
constexpr size_t kStepsWithFiles = 200;  // only the latest steps list their files
constexpr size_t kFilesOfStep = 200;

// The paths whose contents the page must not show.
class SecretPaths {
 public:
  SecretPaths(store::Catalogue& catalogue, const policy::Rules& today) {
    matchers_.emplace_back(today);
    for (const policy::Rules& rules : policy::policies_of(catalogue, "")) matchers_.emplace_back(rules);
    // After `mv .env notes`, the rule for .env still applies to the file. Only the events record that.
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

// The paths and the span of time that the report's filter selects.
class PageScope {
 public:
  PageScope(store::Catalogue& catalogue, const observe::Filter& filter) : directories_(filter.paths) {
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
  FileLister(const SecretPaths& secrets, size_t room) : secrets_(secrets), room_(room) {}

  bool is_cut() const { return is_cut_; }

  observe::ChangedFile file_of(const Delta& delta) {
    observe::ChangedFile file{.path = delta.path(), .old_path = delta.is_rename() ? delta.before->path : ""};
    file.kind = !delta.before ? "added" : !delta.after ? "deleted" : delta.is_rename() ? "renamed" : "modified";
    const PatchOptions options{.escape = true, .withhold = [&](auto path) { return secrets_.covers(path); }};
    Omissions omissions;
    const auto keep = [&](std::string_view text) {
      if (file.patch.size() <= room_) file.patch += text;
    };
    if (room_ > 0) write_patch({delta}, options, keep, omissions);
    file.is_cut = room_ == 0 || file.patch.size() > room_;
    if (file.is_cut) file.patch.resize(file.patch.rfind('\n', room_) + 1);
    is_cut_ |= file.is_cut;
    room_ = file.is_cut ? 0 : room_ - file.patch.size();
    return file;
  }

 private:
  const SecretPaths& secrets_;
  size_t room_;
  bool is_cut_ = false;
};

class PageReviewer {
 public:
  PageReviewer(const store::Stage& stage, const policy::Rules& rules, store::Catalogue& catalogue,
               const observe::Filter& filter)
      : rules_(rules), secrets_(catalogue, rules_), scope_(catalogue, filter) {
    for (const store::Volume volume : stage.applied_volumes()) {
      const layer::Snapshot& snapshot = snapshots_.emplace_back(stage, volume);
      classify(changes_.emplace_back(find_real_changes(snapshot)), snapshot, rules_);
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
    Changes changes = changes_.front();
    std::erase_if(changes, [&](const auto& change) { return !scope_.covers(change.path, change.old_path); });
    review_.summary = summarize(changes).text();
    Deltas deltas = deltas_of(snapshots_.front(), changes);
    prepare_patch(deltas, false);
    PathSet guarded;
    for (const observe::ChangedFile& file : review_.guarded) guarded.insert(file.path);
    FileLister lister(secrets_, kRoomForPatches);
    for (const Delta& delta : deltas) {
      review_.files.emplace_back(lister.file_of(delta)).is_guarded = guarded.contains(delta.path());
    }
    if (lister.is_cut()) {
      review_.remarks.push_back(
          fmt::format("The diff is cut at {}; `stage diff` has all of it.", size_text(kRoomForPatches)));
    }
  }

  // Lists every guarded change, also those in .git and among the ignored files, which the patch leaves out.
  void add_guarded(const layer::Snapshot& snapshot, const Changes& changes) {
    const bool is_outside = snapshot.volume() == store::Volume::git;
    FileLister lister(secrets_, kRoomForGuarded);
    for (const Change& change : changes) {
      if (!change.guarded || change.is_directory()) continue;
      if (is_outside ? scope_.narrows_paths() : !scope_.covers(change.path, change.old_path)) continue;
      observe::ChangedFile file;
      for (Delta& delta : deltas_of(snapshot, {change})) {
        keep_only_files(delta);
        if ((delta.before || delta.after) && delta.path() == change.path) file = lister.file_of(delta);
      }
      file.path = is_outside ? join(snapshot.workspace().root(), change.path) : change.path;
      file.old_path = change.old_path;
      file.kind = change.kind == Kind::type_changed ? "modified" : stager::name_of(change.kind);
      file.is_guarded = true;
      file.guard_reason = change.guard_reason;
      review_.guarded.push_back(std::move(file));
    }
  }

  void add_commits(const layer::Snapshot& snapshot, const Changes& changes) {
    for (GitReport& report : report_git(changes, snapshot)) {
      Classifier classifier(snapshots_.front(), rules_);
      const std::set<std::string> guarded = guarded_commits(find_git_paths(report, changes_.front(), classifier));
      if (report.failure) review_.remarks.push_back(fmt::format("Commits may be missing: {}", report.failure->what()));
      for (const StagedCommit& commit : report.commits) {
        if (commit.is_fetched || commit.is_stash_part) continue;
        observe::ShownCommit shown{short_id(commit.id), commit.subject, short_ref_name(report.refs.at(commit.ref).name),
                                   guarded.contains(commit.id)};
        for (const PathChange& change : commit.paths) {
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
        steps[mark.id] = {mark.time.unix_ms(), ref_of(mark.id), mark.label};
    }
    if (steps.empty()) return;
    const size_t listed = std::min(steps.size(), kStepsWithFiles);
    const uint32_t first_listed = std::prev(steps.end(), static_cast<ptrdiff_t>(listed))->first;
    for_each_step(snapshot, [&](uint32_t end, Deltas deltas) {
      if (!steps.contains(end)) return;
      std::erase_if(deltas, [&](const auto& delta) { return !scope_.covers(delta.path(), delta.moved_from); });
      if (deltas.empty() && scope_.narrows_paths()) return void(steps.erase(end));
      mark_ignored(deltas, snapshot.workspace());
      const Omissions omissions = prepare_patch(deltas, false);
      observe::Checkpoint& step = steps.at(end);
      step.file_count = deltas.size();
      step.ignored_count = omissions.ignored;
      step.changes_git = omissions.git > 0;
      deltas.resize(end < first_listed ? 0 : std::min(deltas.size(), kFilesOfStep));
      FileLister lister(secrets_, kRoomForPatches / listed);
      for (const Delta& delta : deltas) step.files.push_back(lister.file_of(delta));
    });
    for (auto& [id, step] : steps) review_.checkpoints.push_back(std::move(step));
  }

  const policy::Rules& rules_;
  const SecretPaths secrets_;
  const PageScope scope_;
  std::list<layer::Snapshot> snapshots_;  // one for each applied volume, as is `changes_`
  std::list<Changes> changes_;
  observe::Review review_;
};

}  // namespace

observe::Review review_for_page(const store::Stage& stage, const policy::Rules& rules, store::Catalogue& catalogue,
                                const observe::Filter& filter) {
  if (!stage.exists()) return {.summary = Summary().text()};
  return PageReviewer(stage, rules, catalogue, filter).review();
}

}  // namespace stage::stager

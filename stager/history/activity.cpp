#include "stager/history/activity.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "stager/changes/home_work.h"
#include "stager/changes/overview.h"
#include "store/presence.h"

namespace stage::stager {
namespace {

// This file exists while the agent waits for its user: from the hook at the end of its reply until the next hook.
constexpr std::string_view kIdleFile = "idle";

std::optional<int64_t> time_of_file(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? std::optional(Time::from(status.st_mtim).unix_ms()) : std::nullopt;
}

void read_changes(const store::Stage& stage, Activity& activity) {
  Summary sum;
  for (const store::Volume volume : stage.applied_volumes()) {
    const Overview overview(stage, volume, policy::Rules());
    const layer::Snapshot& snapshot = overview.snapshot();
    if (snapshot.damage()) throw Error(*snapshot.damage());
    const size_t changes = count_changes(overview.changes());
    activity.count.changes += changes;
    if (volume == store::Volume::git) {
      sum.in_git += changes;
      continue;
    }
    sum = summarize(overview.changes());
    activity.count.changed_files = count_entries(overview.changes());
    activity.base = snapshot.workspace().pinned();
    for (const layer::Mark& mark : snapshot.state().marks()) {
      if (mark.kind == layer::MarkKind::internal) continue;
      activity.updated_ms = std::max(activity.updated_ms, mark.time.unix_ms());
      if (mark.kind == layer::MarkKind::checkpoint && !mark.label.empty()) activity.last_step = mark.label;
    }
    for (const Change& change : overview.changes()) {
      if (change.record != nullptr)
        activity.updated_ms = std::max(activity.updated_ms, change.record->attributes.ctime.unix_ms());
    }
  }
  activity.summary = sum;
}

void read_runs(store::Catalogue& catalogue, Activity& activity) {
  for (store::Run& run : catalogue.runs()) {
    if (run.kind != "run") continue;
    activity.updated_ms = std::max(activity.updated_ms, run.ended_ms.value_or(run.started_ms));
    if (activity.is_running && run.state != "running") continue;
    activity.is_running = run.state == "running";
    activity.run = std::move(run);
  }
  activity.updated_ms = std::max(activity.updated_ms, catalogue.time_of_last_action().value_or(0));
}

}  // namespace

std::string Activity::changes_text() const {
  if (!summary) return "unreadable";
  std::string text;
  const auto append = [&](bool is_wanted, const std::string& part) {
    if (is_wanted) add_to_list(text, part);
  };
  append(summary->files() > 0, count_of(summary->files(), "file"));
  append(summary->in_git > 0, "git");
  append(summary->ignored > 0, with_commas(summary->ignored) + " ignored");
  append(in_other_projects > 0, with_commas(in_other_projects) + " in $HOME");
  return text.empty() ? "none" : text;
}

Activity activity_of(const store::Stage& stage) {
  Activity activity;
  try {
    read_changes(stage, activity);
    store::try_catalogue(stage, [&](store::Catalogue& catalogue) { read_runs(catalogue, activity); });
    for (const HomeWork& work : find_home_work(stage)) activity.in_other_projects += work.changes;
  } catch (const Error& error) {
    activity.problem = error.what();
  }
  if (activity.updated_ms == 0) activity.updated_ms = time_of_file(stage.file("lock")).value_or(0);
  if (store::is_question_open(stage)) {
    activity.wait = Activity::Wait::for_answer;
  } else if (activity.is_running && time_of_file(stage.file(kIdleFile)) >= activity.run->started_ms) {
    activity.wait = Activity::Wait::for_user;
  }
  return activity;
}

void note_hook(const store::Stage& stage, std::string_view label) {
  constexpr std::array<std::string_view, 5> kEndsOfTurn{"Stop", "Notification", "AfterAgent", "agentStop",
                                                        "TaskComplete"};
  // Neither result is checked, as the file serves only a hint.
  const std::string path = stage.file(kIdleFile);
  unlink(path.c_str());
  if (std::ranges::count(kEndsOfTurn, label) != 0) try_open_at(AT_FDCWD, path, O_WRONLY | O_CREAT);
}

}  // namespace stage::stager

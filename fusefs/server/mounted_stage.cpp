#include "fusefs/server/mounted_stage.h"

#include <unistd.h>

#include <algorithm>
#include <future>

#include "base/files.h"
#include "base/log.h"
#include "control/mounts.h"
#include "control/users.h"
#include "fusefs/adapter/home_view.h"
#include "fusefs/adapter/view.h"
#include "journal/outlining.h"
#include "policy/kept_guards.h"
#include "store/catalogue.h"
#include "store/reserve.h"

namespace stage::fusefs {
namespace {

using store::Volume;

size_t index_of(Volume volume) {
  return static_cast<size_t>(volume);
}

observe::RecorderOptions recorder_options(observe::Mode mode, const policy::Rules& rules) {
  observe::RecorderOptions options{.mode = mode, .encoded_rules = policy::encode_rules(rules)};
  for (const auto& rule : rules) options.rule_ids.push_back(rule.id);
  return options;
}

bool judges_opens(const policy::Rule& rule) {
  return rule.rule_class == policy::Class::ask || rule.rule_class == policy::Class::readonly;
}

}  // namespace

MountedStage::MountedStage(const store::Stage& stage, const ServerOptions& options, std::function<void()> disconnected)
    : stage_(stage),
      info_{.pid = getpid(),
            .mount_point = options.mount_point.empty() ? stage.view(Volume::workspace) : options.mount_point,
            .view = options.view,
            .for_runs = options.for_runs},
      run_id_(options.for_runs ? "" : store::new_run_id()),
      started_ms_(Time::now().unix_ms()),
      make_companion_(options.make_companion),
      measure_(options.measure),
      quota_(options.view.max_size ? std::make_unique<layer::Quota>(*options.view.max_size, measure_(stage)) : nullptr),
      layers_(stage, quota_.get(),
              [this](Volume volume) -> layer::CacheListener& { return invalidators_.at(index_of(volume)); }) {
  // Opening the journal and the catalogue refuses a stage of a newer format. That must happen before anything is
  // written to the stage.
  layers_.get(Volume::workspace);
  if (!run_id_.empty()) store::try_catalogue(stage_, [](store::Catalogue&) {});
  policy::keep_guards(stage, options.view.rules);
  remove_tree(stage.file("tmp"));
  store::set_room_aside(stage);
  observe::RecorderOptions counting = recorder_options(options.view.observe, options.view.rules);
  if (options.is_users_first) counting.book = store::Book::own;
  accounts_ = std::make_unique<observe::Accounts>(stage, counting);
  if (options.for_runs) accounts_->tell_apart();
  watchers_ = std::make_unique<control::Watchers>(accounts_->first(), info_.view.rules);
  runs_mount_id_ = info_.mount_id = accounts_->first().mount_id();
  mount(Volume::workspace, info_.mount_point, info_.view.rules, std::move(disconnected));
  save_run(std::nullopt);
}

MountedStage::~MountedStage() = default;

void MountedStage::mount(Volume volume, const std::string& mount_point, const policy::Rules& rules,
                         std::function<void()> disconnected) {
  if (mount_point == stage_.view(volume)) make_directories(mount_point);
  layers_.get(volume).accompany(stage_, volume, make_companion_);
  const bool counted = volume == Volume::workspace;
  const bool is_light = counted && info_.view.observe == observe::Mode::light;
  const MountSettings settings{
      .mount_point = mount_point,
      .source = stage_.directory(),
      .read_only = info_.view.read_only && volume != Volume::home,
      .allow_other = info_.view.allow_other && counted,
      .caches = !counted || info_.view.observe != observe::Mode::exact,
      // Announcing a name may detach what is mounted on it. In the home view the sandbox mounts the workspace and the
      // --ro paths on such names, so it announces nothing.
      .announces = volume != Volume::home,
      .counts_reads = !is_light,
      .needs_opens = !is_light || std::any_of(rules.begin(), rules.end(), judges_opens),
  };
  Oversight oversight{rules, counted ? &accounts_->first() : nullptr, counted ? watchers_.get() : nullptr};
  if (volume == Volume::home) {
    observe::RecorderOptions options = recorder_options(observe::Mode::fast, rules);
    options.book = store::Book::home;
    options.mount_id = runs_mount_id_;
    home_accounts_ = std::make_unique<observe::Accounts>(stage_, options);
    if (info_.for_runs) home_accounts_->tell_apart();
    for (const pid_t run : runs_) home_accounts_->begin_run(run);
    home_ = std::make_unique<HomeView>(stage_, layers_.get(volume), rules);
    oversight.recorder = &home_accounts_->first();
    oversight.home = home_.get();
  }
  views_.at(index_of(volume)) = std::make_shared<View>(layers_.get(volume), invalidators_.at(index_of(volume)),
                                                       settings, oversight, std::move(disconnected));
}

std::string MountedStage::mount_volume(Volume volume, const std::string& root, const policy::Rules& rules) {
  const std::lock_guard lock(mutex_);
  if (views_ended_) throw Error("the stage is being unmounted", "try again");
  if (!views_.at(index_of(volume))) {
    stage_.set_root(volume, root);
    mount(volume, stage_.view(volume), rules, [] {});
  }
  return views_.at(index_of(volume))->mount_point();
}

HomeView& MountedStage::home() {
  const std::lock_guard lock(mutex_);
  if (!home_) throw Error("the stage's view of the home directory is not mounted");
  return *home_;
}

void MountedStage::begin_sharing(pid_t run, std::string_view encoded) {
  home().begin_run(run, home::decode_sharing(encoded));
}

void MountedStage::end_sharing(pid_t run) {
  home().end_run(run);
}

void MountedStage::flush_counters() {
  std::unique_lock lock(mutex_);
  observe::Accounts* of_home = home_accounts_.get();
  lock.unlock();
  accounts_->flush();
  if (of_home != nullptr) of_home->flush();
}

std::string MountedStage::begin_run(pid_t run) {
  const std::lock_guard lock(mutex_);
  runs_.push_back(run);
  runs_mount_id_ = accounts_->begin_run(run);
  if (home_accounts_) home_accounts_->begin_run(run, runs_mount_id_);
  return runs_mount_id_;
}

void MountedStage::end_run(pid_t run) {
  const std::lock_guard lock(mutex_);
  if (const auto found = std::ranges::find(runs_, run); found != runs_.end()) runs_.erase(found);
  accounts_->end_run(run);
  if (home_accounts_) home_accounts_->end_run(run);
  if (runs_.empty() && info_.for_runs) remove_tree(stage_.file("tmp"));
}

pid_t MountedStage::find_user(pid_t likely) {
  // Searching the open files of every process is slow. It is needed only if one of the user's programs has ever made a
  // request, since otherwise none has a file open here.
  const auto search = accounts_->has_seen_user() ? control::Search::whole : control::Search::quick;
  return control::any_user_of(info_.mount_point, search, likely);
}

std::shared_ptr<View> MountedStage::view(Volume volume) {
  const std::lock_guard lock(mutex_);
  return views_.at(index_of(volume));
}

layer::Mark MountedStage::mark(layer::MarkKind kind, const std::string& label) {
  for (const Volume volume : {Volume::workspace, Volume::git}) {
    if (const auto mounted = view(volume)) mounted->collect_dirty_pages();
  }
  return layers_.mark(kind, label);
}

void MountedStage::compact() {
  layers_.compact();
  if (quota_) quota_->reset(measure_(stage_));
}

std::unique_ptr<layer::Layer::Pause> MountedStage::pause(Volume volume) {
  if (const auto mounted = view(volume)) mounted->collect_dirty_pages();
  return std::make_unique<layer::Layer::Pause>(layers_.get(volume));
}

void MountedStage::commit(Volume volume, std::unique_ptr<layer::Layer::Pause> pause, layer::Transaction steps,
                          std::span<const std::string> moved_paths) {
  const bool changes = !steps.empty() || !moved_paths.empty();
  pause->commit(std::move(steps), moved_paths);
  const auto mounted = view(volume);
  if (mounted && changes) mounted->forget_paths();
  pause.reset();
  layer::Companion* companion = mounted ? layers_.get(volume).companion() : nullptr;
  if (changes && companion != nullptr) companion->review();
  if (changes) layers_.get(volume).sync_all();
  invalidators_.at(index_of(volume)).drain();
  if (mounted && changes) mounted->announcer().catch_up();
}

void MountedStage::unmount_if_idle() {
  const auto mounted = view(Volume::workspace);
  if (!mounted) return;
  mounted->announcer().stay_out_for([&] {
    if (control::is_mounted(stage_, info_.mount_point)) control::unmount_view(info_.mount_point, false);
  });
}

void MountedStage::end_views() {
  std::unique_lock lock(mutex_);
  views_ended_ = true;
  auto views = std::exchange(views_, {});
  lock.unlock();
  // The views are unmounted in parallel, since for an ordinary user each unmount runs fusermount3.
  std::vector<std::future<void>> endings;
  for (auto& view : views) {
    if (!view) continue;
    endings.push_back(std::async(std::launch::async, [this, view = std::move(view)]() mutable {
      view->collect_dirty_pages();
      try {
        if (control::is_mounted(stage_, view->mount_point())) control::unmount_view(view->mount_point(), true);
      } catch (const Error& error) {
        log::error(error.what());
      }
      view.reset();
    }));
  }
  for (auto& ending : endings) ending.get();
}

void MountedStage::save_run(const std::optional<layer::Mark>& end) {
  if (run_id_.empty()) return;
  store::Run run{.id = run_id_, .kind = "mount", .mount_id = info_.mount_id, .started_ms = started_ms_};
  if (views_ended_) {
    run.state = "unmounted";
    run.ended_ms = Time::now().unix_ms();
  }
  if (end) run.mark = end->id;
  if (const auto problem =
          store::try_catalogue(stage_, [&](store::Catalogue& catalogue) { catalogue.save_run(run); })) {
    log::warn(problem->what());
  }
}

void MountedStage::close() {
  std::optional<layer::Mark> end;
  try {
    for (const Volume volume : stage_.applied_volumes()) {
      if (layer::Companion* companion = layers_.get(volume).companion()) companion->finish();
    }
    if (!run_id_.empty()) end = layers_.mark(layer::MarkKind::run, "");
  } catch (const Error& error) {
    log::warn(error.what());  // As on a full disk. The changes are safe without it.
  }
  auto counters = std::async(std::launch::async, [&] {
    save_run(end);
    if (watchers_->count() > 0) accounts_->flush();  // `stage watch` gets the last events.
    watchers_.reset();
    accounts_.reset();
  });
  auto home_counters = std::async(std::launch::async, [&] { home_accounts_.reset(); });
  home_.reset();
  layers_.close();
  counters.get();
  home_counters.get();
  remove_tree(stage_.file("tmp"));
  try {
    for (const Volume volume : {Volume::workspace, Volume::git, Volume::home}) layer::refresh_outline(stage_, volume);
  } catch (const Error& error) {
    log::warn(error.what());  // The next server only starts more slowly.
  }
}

}  // namespace stage::fusefs

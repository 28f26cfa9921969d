#include "stager/git/view/companion.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "base/ticker.h"
#include "stager/git/directories.h"
#include "stager/git/kept_objects.h"
#include "stager/git/view/repository.h"

namespace stage::stager {
namespace {

constexpr auto kTickDelay = std::chrono::milliseconds(100);

// Passes each call of the layer to the MountedRepository that it concerns, one call at a time.
class GitCompanion : public layer::Companion {
 public:
  GitCompanion(const store::Stage& stage, store::Volume volume, layer::Holder holder)
      : stage_(stage),
        volume_(volume),
        files_(stage_, volume, holder),
        keeper_(stage, volume),
        ticker_(kTickDelay, [this] { return tick(); }) {}

  std::string_view followed_name() const override { return volume_ == store::Volume::git ? "" : ".git"; }

  bool minds_opens_of(std::string_view path) const override {
    for (const std::string_view suffix : {".lock", ".new"}) {
      if (path.ends_with(suffix)) path.remove_suffix(suffix.size());
    }
    return MountedRepository::minds_open_of(path);
  }

  void before_open(const std::string& path, pid_t thread, layer::Sign sign) override {
    if (!MountedRepository::minds_open_of(path)) return;
    const std::lock_guard lock(mutex_);
    // Errors are only logged, since an open for reading must work even when the disk is full.
    guarded(path, [&] {
      const auto place = files_.place_of(path);
      if (MountedRepository* repository = place ? find(place->checkout.repository) : nullptr)
        repository->before_open(*place, thread, sign);
    });
    ticker_.poke();
  }

  void before_change(const layer::ComingChange& change) override {
    const std::lock_guard lock(mutex_);
    ticker_.poke();
    const auto place = files_.place_of(change.path);
    if (MountedRepository* repository = place ? find(place->checkout.repository) : nullptr)
      repository->before_change(*place, change);
  }

  void workspace_changed(const std::string& path) override {
    if (path.ends_with(".lock") || objects_around(parent_of(path))) return;
    const std::lock_guard lock(notes_mutex_);
    changed_directories_.emplace(parent_of(path));
    has_everything_changed_ = has_everything_changed_ || path.empty();
    ticker_.poke();
  }

  std::optional<layer::SpareDirectory> spare_of(std::string_view directory) const override {
    const auto objects = objects_around(directory);
    if (!objects) return std::nullopt;
    std::string_view repository = parent_of(*objects);
    const bool is_lfs = name_of(repository) == "lfs" && name_of(parent_of(repository)) != "modules";
    if (is_lfs) repository = parent_of(repository);
    std::string path = kept_objects_directory(stage_, volume_, repository);
    if (is_lfs) path = kept_lfs_directory(path);
    if (directory != *objects) path = join(path, relative_to(directory, *objects));
    return layer::SpareDirectory{std::move(path), keeper_.shows(repository)};
  }

  std::optional<Time> busy_since() const override {
    const std::lock_guard lock(notes_mutex_);
    std::optional<Time> oldest;
    for (const GitProcesses* processes : processes_) {
      if (const auto began = processes->writing_since()) oldest = std::min(oldest.value_or(*began), *began);
    }
    return oldest;
  }

  void review() override {
    const std::lock_guard lock(mutex_);
    guarded("", [&] {
      for (const std::string& path : files_.staged_repositories()) find(path);
    });
    for (auto& [path, repository] : repositories_) guarded(path, [&repository = repository] { repository.review(); });
    ticker_.poke();
  }

  void finish() override {
    ticker_.stop();
    {
      const std::lock_guard lock(mutex_);
      for (auto& [path, repository] : repositories_) guarded(path, [&repository = repository] { repository.finish(); });
    }
    keeper_.finish();
  }

 private:
  // If `directory` is the `objects` of git or git-lfs, or one of its subdirectories of object files, returns that
  // `objects`.
  std::optional<std::string_view> objects_around(std::string_view directory) const {
    while (holds_object_files(name_of(directory))) directory = parent_of(directory);
    if (name_of(directory) != "objects" || !outer_git_directory(volume_, directory)) return std::nullopt;
    return directory;
  }

  // Returns the repository at `path`, which is set up on first use. Returns null for one that only the stage has.
  MountedRepository* find(const std::string& path) {
    if (const auto known = repositories_.find(path); known != repositories_.end()) return &known->second;
    if (!files_.is_shared(path)) return nullptr;
    auto& added = repositories_.try_emplace(path, files_, keeper_, path, [this] { apply_masks(); }).first->second;
    const std::lock_guard lock(notes_mutex_);
    processes_.push_back(&added.processes());
    return &added;
  }

  void apply_masks() {
    PathSet masks;
    for (const auto& [path, repository] : repositories_) repository.add_masks(masks);
    files_.holder().mask(std::move(masks));
  }

  // Runs `work`, and logs a failure instead of throwing. The work is tried again after the next change, and at the next
  // mount.
  static void guarded(std::string_view path, const std::function<void()>& work) {
    const auto report = [&](const std::string& reason) {
      log::warn(fmt::format("cannot keep the git files at '{}' in step: {}", printable(path), reason));
    };
    try {
      work();
    } catch (const Errno& refusal) {
      report(errno_text(refusal.value));
    } catch (const Error& error) {
      report(error.what());
    }
  }

  bool tick() {
    std::unique_lock notes(notes_mutex_);
    const PathSet changed = std::exchange(changed_directories_, {});
    const bool everything = std::exchange(has_everything_changed_, false);
    notes.unlock();
    const std::lock_guard lock(mutex_);
    bool more = false;
    for (auto& entry : repositories_) {
      const auto is_inside = [&](const std::string& directory) { return is_within(directory, entry.first); };
      guarded(entry.first,
              [&] { more = entry.second.tick(everything || std::ranges::any_of(changed, is_inside)) || more; });
    }
    return more;
  }

  const store::Stage stage_;
  const store::Volume volume_;
  MountedGitFiles files_;  // thread-safe by itself
  ObjectKeeper keeper_;    // thread-safe by itself

  std::mutex mutex_;                                       // taken before Layer's mutex
  std::map<std::string, MountedRepository> repositories_;  // guarded by mutex_

  mutable std::mutex notes_mutex_;              // taken after Layer's mutex; guards the next three
  std::vector<const GitProcesses*> processes_;  // one for each repository
  PathSet changed_directories_;
  bool has_everything_changed_ = false;

  Ticker ticker_;  // last, since its thread uses all of the above
};

}  // namespace

std::unique_ptr<layer::Companion> make_git_companion(const store::Stage& stage, store::Volume volume,
                                                     layer::Holder holder) {
  if (volume == store::Volume::home) return nullptr;
  return std::make_unique<GitCompanion>(stage, volume, holder);
}

}  // namespace stage::stager

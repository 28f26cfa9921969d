#include "stager/sync/git_move.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "stager/git/file_kinds.h"
#include "stager/sync/repository_move.h"

namespace stage::stager {
namespace {

using layer::PinnedRepository;
using store::Volume;

Volume volume_of(const PinnedRepository& repository) {
  return repository.is_in_git_volume ? Volume::git : Volume::workspace;
}

// Throws if git is in the middle of an operation in the stage. Otherwise returns whether the stage has touched the
// repository's refs or index.
bool check_at_rest(const layer::Snapshot& snapshot, const PinnedRepository& repository) {
  bool is_touched = false;
  snapshot.for_each_entry([&](const std::string& path, const layer::Record& record) {
    if (!is_within(path, repository.directory) || !record.is_file()) return;
    const std::string_view name = relative_to(path, repository.directory);
    const auto [checkout, own] = split_checkout(name);
    const auto message = [&] {
      return fmt::format("git is in the middle of something in the stage, which has {}; nothing was changed",
                         printable(shown_path({snapshot.volume(), path})));
    };
    if (name.ends_with(".lock")) {
      throw GitIsBusy(message(), "sync again once git has ended; if none is running, delete that file in the view",
                      ExitCode::conflict);
    }
    if (checkout == repository.checkout && (is_operation_state(own) || own == "BISECT_LOG")) {
      throw Error(message(), "have the agent finish or abort that, then sync again", ExitCode::conflict);
    }
    is_touched = is_touched || holds_refs_or_index(name, repository.checkout);
  });
  return is_touched || std::ranges::any_of(snapshot.state().all_claims(), [&](const auto& claims) {
           return is_within(claims.first, repository.directory);
         });
}

}  // namespace

bool GitMove::supersedes(const Place& place) const {
  return std::ranges::any_of(repositories, [&](const PinnedRepository& repository) {
    return volume_of(repository) == place.volume && is_within(place.path, repository.directory) &&
           (holds_refs_or_index(relative_to(place.path, repository.directory), repository.checkout) ||
            is_object_cache(relative_to(place.path, repository.directory)));
  });
}

GitMove move_git(Snapshots& old, BaseDraft& draft, const SyncOptions& options, SyncReport& report) {
  GitMove move;
  for (const PinnedRepository& next : draft.info().repositories) {
    const layer::Snapshot& snapshot = old[volume_of(next)];
    const auto shares_refs = [&](const PinnedRepository& other) {
      return volume_of(other) == volume_of(next) && other.directory == next.directory;
    };
    if (std::ranges::any_of(move.repositories, shares_refs) || !check_at_rest(snapshot, next)) continue;
    if (!SideFiles(snapshot, GitSide::stage).has(join(join(next.directory, next.checkout), "HEAD"))) continue;
    move.repositories.push_back(next);
    move_repository(snapshot, draft, next, options, move, report);
  }
  return move;
}

}  // namespace stage::stager

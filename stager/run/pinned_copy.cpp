#include "stager/run/pinned_copy.h"

#include <fmt/core.h>

#include "base/text.h"
#include "stager/sync/sync.h"

namespace stage::run {

std::unique_ptr<Throwaway> pinned_copy(const store::Stage& source, std::optional<uint32_t> mark,
                                       const std::string& revision, const std::vector<std::string>& held, Say say) {
  const stager::PinRequest request{stager::resolve_base(source, revision, "--base"), "", held};
  if (!source.exists()) return std::make_unique<Throwaway>(unused_sibling(source, "base"), request, say);
  const bool is_live = !stager::base_of(source);
  if (!is_live && !held.empty()) {
    throw Error(fmt::format("stage '{}' is pinned already, and its forks hold the same paths still", source.name()),
                "drop --pin", ExitCode::usage);
  }
  auto copy = std::make_unique<Throwaway>(unused_sibling(source, "base"), source, mark, say);
  if (is_live) stager::pin_live_stage(copy->stage(), held);
  const stager::Feedback silence;
  stager::Session session(copy->stage(), silence);
  const stager::SyncReport report = stager::sync(copy->stage(), {request.commit.value_or(revision)}, session);
  if (report.conflicts.empty()) return copy;
  throw Error(
      fmt::format("{} {}; nothing was made", printable(report.conflicts[0].path), report.conflicts[0].reason),
      fmt::format(
          "fork with --base now or without --base, then in the fork: stage sync --onto {} --on-conflict markers",
          shell_quoted(revision)),
      ExitCode::conflict);
}

}  // namespace stage::run

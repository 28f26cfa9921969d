#include "stager/git/stashes.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "stager/git/conventions.h"

namespace stage::stager {
namespace {

constexpr size_t kLongestMessage = 200;

struct Stash {
  std::string id;
  std::string message;
};

// Returns what `git stash list` shows. That is nothing once the reflog has expired, even if the ref is still there.
std::vector<Stash> listed_stashes(Repository& repository, GitSide side) {
  if (!resolve_ref(repository.refs(side), "refs/stash")) return {};
  const std::string output =
      repository.git(side).run({"log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "refs/stash", "--"});
  std::vector<Stash> stashes;
  for (const std::string_view line : split(output)) {
    const size_t space = line.find(' ');
    stashes.push_back({std::string(line.substr(0, space)), std::string(line.substr(space + 1))});
  }
  return stashes;
}

// True if an apply may replace the user's stash list with the stage's. If both sides have changed it, all of the user's
// entries stay.
bool may_take_staged_list(Refs& refs) {
  const Ref ref = refs.compare("refs/stash");
  if (!ref.user || ref.user_moved()) return false;
  if (refs.uses_reftable()) return refs.file("reftable/tables.list").is_staged();
  if (!ref.stage) return true;
  const GitFile log = refs.file("logs/refs/stash");
  return log.is_staged() && log.in_workspace() == log.in_base();
}

}  // namespace

std::vector<std::string> dropped_stashes(Refs& refs) {
  if (!may_take_staged_list(refs)) return {};
  const std::vector<Stash> staged = listed_stashes(refs.repository(), GitSide::stage);
  std::vector<std::string> dropped;
  for (const auto& [id, message] : listed_stashes(refs.repository(), GitSide::workspace)) {
    if (std::ranges::find(staged, id, &Stash::id) != staged.end()) continue;
    dropped.push_back(fmt::format("your stash \"{}{}\" ({})", printable(message.substr(0, kLongestMessage)),
                                  message.size() > kLongestMessage ? "..." : "", id.substr(0, kShortId)));
  }
  return dropped;
}

}  // namespace stage::stager

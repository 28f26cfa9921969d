#include "stager/review/suggested_policy.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "layer/snapshot.h"
#include "policy/sources.h"
#include "policy/suggestion.h"
#include "stager/history/checkpoints.h"
#include "state/unless_denied.h"

namespace stage::stager {
namespace {

using observe::Op;

// Nothing if every request was denied.
std::optional<policy::Use> use_of(std::span<const observe::OpCounters> ops) {
  std::optional<policy::Use> use;
  for (const auto& [op, counters] : ops) {
    if (counters.allowed() == 0) continue;
    if (!use) use.emplace();
    use->exists = use->exists || counters.succeeded > 0;
    use->is_directory = use->is_directory || (op == Op::opendir && counters.succeeded > 0);
    use->written = use->written || counters.effects + counters.uncertain_effects + counters.for_writing > 0;
    use->replaced = use->replaced || op == Op::mkdir || op == Op::rmdir || op == Op::rename_from || op == Op::rename_to;
  }
  return use;
}

bool makes_link(const observe::OpCounters& op) {
  return op.op == Op::link && op.counters.succeeded > 0;
}

// The checkpoint at which each run of these mounts ended. Nothing, meaning the present state, stands for a run whose
// checkpoint is gone.
std::set<std::optional<uint32_t>> ends_of_runs(const store::Stage& stage, store::Catalogue& catalogue,
                                               const std::vector<store::Mount>& mounts) {
  const std::vector<layer::Mark> marks = checkpoints_of(stage);
  std::set<std::optional<uint32_t>> ends;
  for (const store::Run& run : catalogue.runs()) {
    if (std::none_of(mounts.begin(), mounts.end(), [&](const auto& mount) { return mount.id == run.mount_id; }))
      continue;
    const bool is_kept = std::any_of(marks.begin(), marks.end(), [&](const auto& mark) { return mark.id == run.mark; });
    ends.insert(is_kept ? run.mark : std::nullopt);
  }
  return ends;
}

// `ln a b` is counted only at b, yet a `readonly` rule for a would refuse it too. The link also gives the staged record
// of a a new ctime, even if b is removed again, so that is how we find a.
void note_linked_files(policy::Suggestion& suggestion, const layer::Snapshot& snapshot, int64_t since_ms) {
  const auto is_touched = [&](const layer::Record& record) {
    return !record.is_directory() && record.attributes.ctime.unix_ms() >= since_ms;
  };
  const policy::Use linked{.exists = true, .written = true};
  snapshot.for_each_entry([&](const std::string& path, const layer::Record& record) {
    if (is_touched(record)) suggestion.note(path, linked);
  });
}

}  // namespace

policy::Rules suggest_policy(const store::Stage& stage, store::Catalogue& catalogue,
                             observe::Observations& observations) {
  if (observations.shortfall()) throw Error(*observations.shortfall());
  if (observations.mounts().empty()) {
    throw Error("nothing has been observed, so there is nothing to draw a policy from",
                Remedy::command("do the work once: ", "run -- CMD"));
  }
  if (observations.mode() == observe::name_of(observe::Mode::light)) {
    throw Error("--observe light does not count opens or reads, so a policy drawn from it could deny what is needed",
                Remedy::command("do the work once without it, then: ", "policy suggest --run last"));
  }
  policy::Suggestion suggestion(policy::decode_rules(observations.mounts().back().encoded_rules));
  bool has_links = false;
  observations.for_each_path([&](const std::string& path, auto ops) {
    if (const auto use = use_of(ops)) suggestion.note(path, *use);
    has_links = has_links || std::any_of(ops.begin(), ops.end(), makes_link);
  });
  if (has_links) {
    for (const auto end : ends_of_runs(stage, catalogue, observations.mounts())) {
      note_linked_files(suggestion, layer::Snapshot(stage, store::Volume::workspace, end),
                        observations.mounts().front().started_ms);
    }
  }
  const layer::Workspace workspace(stage, store::Volume::workspace);
  return suggestion.rules([&](const std::string& directory) -> std::vector<DirectoryEntry> {
    return layer::unless_denied([&] { return workspace.list(directory); });
  });
}

}  // namespace stage::stager

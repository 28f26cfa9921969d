#include "stager/run/race.h"

#include <utility>

#include "base/error.h"
#include "stager/pin/pin.h"
#include "stager/run/script.h"

namespace stage::run {
namespace {

// Leaves out what the fork has only inherited. A failure is only a warning, since the results must still be shown.
std::vector<stager::HomeWork> new_home_work(const Candidate& candidate, const store::Stage& source) {
  try {
    std::vector<stager::HomeWork> work = stager::find_home_work(candidate.fork->stage());
    for (const stager::HomeWork& old : stager::find_home_work(source))
      std::erase_if(work,
                    [&](const stager::HomeWork& each) { return each.path == old.path && each.changes == old.changes; });
    return work;
  } catch (const Error& error) {
    candidate.request.say("warning: what " + candidate.name + " changed under $HOME is unknown: " + error.what(), "");
    return {};
  }
}

}  // namespace

void Race::add_candidate(std::string name, std::string command) {
  Profile profile = profile_for(sandbox_, first_command_of(command), invoker_);
  const std::string script = with_arguments(command, std::exchange(profile.args, {}));
  Candidate& candidate = candidates_.emplace_back();
  candidate.name = std::move(name);
  candidate.command = std::move(command);
  candidate.request = make_request(sandbox_, invoker_, {"/bin/sh", "-c", script}, std::move(profile), view_);
}

RaceOutcome Race::run(const store::Stage& source, const Options& options) {
  check_ =
      make_request(sandbox_, invoker_, {"/bin/sh", "-c", options.check}, default_profile(sandbox_, invoker_), view_);
  check_.inputs.clear();  // The check sees what --put gave each candidate, as the candidate left it.

  RaceOutcome outcome{.before = fingerprint_of(source)};
  Contest& contest = contest_.emplace(candidates_, check_, options.jobs);
  pinned_ = options.pinned_copy();
  outcome.mark = contest.fork_all(pinned_ ? pinned_->stage() : source, source.name());
  if (pinned_) outcome.mark = pinned_->mark();
  for (const Candidate& candidate : candidates_) options.on_fork(candidate);
  outcome.interruption = contest.run();
  for (Candidate& candidate : candidates_) {
    if (options.keeps_failures || candidate.passed()) candidate.fork->keep();
  }
  for (Candidate& candidate : candidates_) {
    if (!options.keeps_failures && !candidate.passed()) candidate.dropped_work = new_home_work(candidate, source);
  }
  outcome.after = fingerprint_of(source);
  outcome.is_pinned = pinned_ || stager::base_of(source);
  return outcome;
}

}  // namespace stage::run

#include "stager/run/contest.h"

#include <fmt/core.h>
#include <poll.h>

#include <list>
#include <memory>

#include "base/error.h"

namespace stage::run {
namespace {

// The stage for a candidate: NAME, or NAME-2, NAME-3 and so on if that is taken.
store::Stage stage_for(const store::Stage& source, const std::string& name, const std::string& reserved) {
  store::Stage stage = source.sibling(name);
  for (int number = 2; stage.exists() || stage.name() == reserved; ++number) {
    stage = source.sibling(fmt::format("{}-{}", name, number));
  }
  return stage;
}

}  // namespace

struct Contest::Job {
  Candidate& candidate;
  std::unique_ptr<Throwaway> check_fork;
  std::unique_ptr<BackgroundRun> run;  // declared after the fork, so that it is destroyed first
};

Contest::Contest(Candidates& candidates, RunRequest& check, size_t jobs)
    : candidates_(candidates), check_(check), jobs_(jobs), signals_{SIGCHLD, SIGINT, SIGTERM, SIGHUP} {
  // Our parent may have left SIGCHLD ignored. The kernel would then reap the runs itself, and we would never get their
  // exit status.
  std::signal(SIGCHLD, SIG_DFL);
}

std::optional<uint32_t> Contest::fork_all(const store::Stage& source, const std::string& reserved) {
  std::optional<uint32_t> mark;
  for (Candidate& candidate : candidates_) {
    mark =
        candidate.fork.emplace(stage_for(source, candidate.name, reserved), source, mark, candidate.request.say).mark();
  }
  return mark;
}

int Contest::run() {
  std::list<Job> active;
  for (auto next = candidates_.begin();; wait_for_signal()) {
    // Take the pending signals before polling the runs. A run that ends after its poll then leaves a SIGCHLD, which
    // ends the next wait.
    while (const int signal = signals_.take()) {
      if (signal != SIGCHLD) interruption_ = signal;
    }
    if (interruption_ != 0) {
      for (const Job& job : active) job.run->cancel();
    }
    active.remove_if([this](Job& job) { return !advance(job); });
    for (; interruption_ == 0 && active.size() < jobs_ && next != candidates_.end(); ++next) {
      active.push_back({*next, nullptr, std::make_unique<BackgroundRun>(next->fork->stage(), next->request)});
    }
    if (active.empty()) return interruption_;
  }
}

bool Contest::advance(Job& job) {
  auto result = job.run->poll();
  if (!result) return true;
  if (interruption_ != 0) return false;
  Candidate& candidate = job.candidate;
  if (candidate.attempt) {
    candidate.check = std::move(result);
    return false;
  }
  candidate.attempt = std::move(result);
  if (!candidate.attempt->exit_code) return false;
  const store::Stage& stage = candidate.fork->stage();
  try {
    job.check_fork = std::make_unique<Throwaway>(unused_sibling(stage, "check"), stage, std::nullopt, check_.say);
    job.run = std::make_unique<BackgroundRun>(job.check_fork->stage(), check_);
  } catch (const Error& error) {
    candidate.check = {.error = error.what(), .remedy = error.remedy().text()};
    return false;
  }
  return true;
}

void Contest::wait_for_signal() const {
  pollfd pending{signals_.fd(), POLLIN, 0};
  check(retry_interrupted([&] { return poll(&pending, 1, -1); }), "wait for the runs");
}

}  // namespace stage::run

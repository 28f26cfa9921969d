#include "fusefs/adapter/home_view.h"

#include <algorithm>
#include <chrono>

#include "base/error.h"
#include "base/log.h"

namespace stage::fusefs {
namespace {

using Kind = home::Sharing::Kind;
using Moment = home::Carrier::Moment;

constexpr std::chrono::milliseconds kLoginDelay(200);

}  // namespace

HomeView::HomeView(const store::Stage& stage, layer::Layer& layer, const policy::Rules& rules)
    : stage_(stage),
      passage_(layer),
      carrier_(stage, layer),
      through_(layer, grants_, carrier_),
      settings_(layer, rules),
      login_watch_(kLoginDelay, [this] {
        const Grants::Grant all = grants_.all();
        return all && carrier_.carry_logins(*all, Moment::any);
      }) {
  for (uint32_t index = 0; index < rules.size(); ++index) {
    if (rules[index].source == home::kAgentSecret) secrets_.emplace(index, rules[index].pattern);
  }
}

void HomeView::begin_run(pid_t run, home::Sharing sharing) {
  const std::lock_guard lock(runs_mutex_);
  home::remember_sharing(stage_, sharing);
  if (!grants_.all()) carrier_.carry_all(sharing);
  grants_.add(run, std::move(sharing));
  login_watch_.poke();
}

void HomeView::end_run(pid_t run) {
  const std::lock_guard lock(runs_mutex_);
  const Grants::Grant grant = grants_.remove(run);
  if (!grant) return;
  carrier_.carry_all(*grant);
  through_.release_locks(*grant);
}

bool HomeView::is_agent_secret(const policy::Verdict& verdict) const {
  return verdict.winner == policy::Class::deny &&
         std::ranges::all_of(verdict.rules, [&](uint32_t rule) { return secrets_.contains(rule); });
}

bool HomeView::is_own_secret(const policy::Verdict& verdict) const {
  const Grants::Grant grant = is_agent_secret(verdict) ? grants_.of(layer::requesting_thread()) : nullptr;
  return grant && std::ranges::all_of(verdict.rules, [&](uint32_t rule) {
           return std::ranges::count(grant->secrets, secrets_.at(rule)) > 0;
         });
}

void HomeView::closed(const layer::Node& written) {
  if (grants_.all()) carry(passage_.path_of(written), Moment::any);
}

void HomeView::renamed_to(const layer::Node& directory, Name name) {
  if (grants_.all()) carry(join(passage_.path_of(directory), name), Moment::saved);
}

void HomeView::removed(const layer::Node& directory, Name name) {
  const Grants::Grant all = grants_.all();
  if (all && all->kind_of(join(passage_.path_of(directory), name), false) == Kind::login) login_watch_.poke();
}

// The request has succeeded whatever happens here, and what is not carried now is tried again at the end of the run.
void HomeView::carry(const std::string& path, Moment moment) {
  const Grants::Grant all = grants_.all();
  const Kind kind = all ? all->kind_of(path, false) : Kind::none;
  try {
    if (kind == Kind::login && carrier_.carry_logins(*all, moment)) login_watch_.poke();
    if (kind == Kind::kept) carrier_.carry_kept(*all, path, moment);
  } catch (const std::exception& error) {
    log::warn(error.what());
  }
}

}  // namespace stage::fusefs

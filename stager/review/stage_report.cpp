#include "stager/review/stage_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "observe/signals.h"

namespace stage::stager {
namespace {

using policy::Policies;

// The ids of the rules that --rule names, sorted. Each name is an id, or a class such as "fs.deny".
std::vector<std::string> rules_named(const std::vector<std::string>& names, const Policies& policies) {
  std::set<std::string> ids;
  for (const std::string& name : names) {
    bool known = name == observe::kStageRule || policies.empty();
    if (known) ids.insert(name);
    for (const policy::Rules& rules : policies) {
      for (const policy::Rule& rule : rules) {
        if (rule.id != name && !rule.id.starts_with(name + ".")) continue;
        ids.insert(rule.id);
        known = true;
      }
    }
    if (!known) {
      throw Error(fmt::format("no run had a rule '{}'", printable(name)),
                  "name one such as fs.deny.0, or a class such as fs.warn; see: stage policy show", ExitCode::usage);
    }
  }
  return {ids.begin(), ids.end()};
}

}  // namespace

StageReport::StageReport(const store::Stage& stage, store::Catalogue& catalogue, store::Catalogue* home,
                         Request request)
    : stage_(stage),
      catalogue_(catalogue),
      home_(home),
      book_(request.book),
      filter_(std::move(request.filter)),
      policies_(policy::policies_of(catalogue, filter_.mount_id)),
      home_policies_(home != nullptr ? policy::policies_of(*home, filter_.mount_id) : Policies()) {
  Policies all = policy::policies_of(catalogue, "");
  all.insert(all.end(), home_policies_.begin(), home_policies_.end());
  filter_.rules = rules_named(request.rules, all);
  filter_.is_excepted = policy::exceptions_among(filter_.rules, policies_);
}

observe::Report& StageReport::read(bool counts_other_alerts) {
  const size_t alerts = counts_other_alerts ? observe::signals_of(catalogue_).size() : 0;
  std::vector<store::Run> runs = catalogue_.runs();
  if (!filter_.mount_id.empty())
    std::erase_if(runs, [&](const store::Run& run) { return run.mount_id != filter_.mount_id; });
  const bool is_about_home = book_ == store::Book::home;
  // A report on the whole workspace has a section on the home.
  if (home_ != nullptr && (is_about_home || (book_ == store::Book::workspace && filter_.paths.empty()))) {
    home_observations_.emplace(*home_, observe::Filter{filter_.mount_id, filter_.paths, filter_.ops, filter_.rules});
    in_home_.emplace(observe::Report{*home_observations_,
                                     stage_.name(),
                                     stage_.root(store::Volume::home).value_or(""),
                                     runs,
                                     {},
                                     policy::patterns_of(home_policies_)});
  }
  if (!is_about_home) {
    in_workspace_.emplace(observe::Report{observations_.emplace(catalogue_, filter_), stage_.name(), stage_.workspace(),
                                          runs, catalogue_.ledger(), policy::patterns_of(policies_),
                                          in_home_ ? &*in_home_ : nullptr});
  }
  observe::Report& report = is_about_home ? *in_home_ : *in_workspace_;
  report.has_users_apart = book_ != store::Book::own && exists(stage_.file(store::file_of(store::Book::own)));
  if (alerts > 0)
    report.alerts_outside_filter = alerts - std::min(alerts, notable_alerts_of(report.observations).size());
  return report;
}

}  // namespace stage::stager

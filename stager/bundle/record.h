#pragma once

#include <optional>
#include <string>
#include <vector>

#include "observe/digest.h"
#include "observe/queries.h"
#include "sandbox/sandbox.h"
#include "stager/changes/home_work.h"
#include "stager/changes/summary.h"
#include "stager/history/holdings.h"
#include "store/catalogue.h"

namespace stage::bundle {

// What happened in one run.
struct RunRecord {
  store::Run run;
  std::optional<sandbox::Outcome> outcome;  // nullopt if the sandbox could not be built
  std::optional<Error> failure;             // an error of `stage` itself, not of the command

  // `changes` and `rules` are nullopt if they could not be observed.
  std::optional<stager::Summary> changes;
  std::optional<std::vector<observe::RuleTotal>> rules;
  bool has_reads = true;  // false after --observe light
  size_t guarded = 0;
  std::optional<stager::Holdings> holdings;  // the stage's disk usage; only the run's summary shows it

  std::vector<observe::Alert> signals;
  std::vector<observe::Alert> home_alerts;  // their paths are relative to $HOME
  std::vector<stager::HomeWork> home_work;
  struct Also {
    std::string workspace;
    size_t changes = 0;
  };
  std::vector<Also> also;

  std::vector<std::string> warnings;
  std::string bundle;       // may be only a draft: see complete_bundle()
  std::string change_list;  // from ChangeList::encode(); set while the draft lacks its changes

  bool dispatched() const { return outcome && outcome->end != sandbox::Outcome::End::unexecutable; }
  // Sets the run's end, state and exit code from the outcome and the failure.
  void conclude();
  // Describes how the run ended, in words to follow the command's name: "exited with 7".
  std::string ending() const;
  // Returns the totals of the `deny`, `ask`, `readonly` and `warn` rules.
  std::vector<observe::RuleTotal> notable_hits() const;
};

}  // namespace stage::bundle

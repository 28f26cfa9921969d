#pragma once

#include <optional>
#include <string>
#include <vector>

#include "observe/report.h"
#include "policy/past_policies.h"
#include "store/catalogue.h"
#include "store/stage.h"

namespace stage::stager {

// The report on one stage, together with the queries that it refers to.
class StageReport {
 public:
  struct Request {
    store::Book book = store::Book::workspace;  // which observations the report is about
    observe::Filter filter;                     // without its rules
    std::vector<std::string> rules;             // each an id, or a class such as "fs.deny"
  };

  // `catalogue` is the user's own if the request is about that book, and else the workspace's. `home` may be null
  // unless the request is about the home. Both must outlive this object. Throws a usage Error for a rule that no run
  // had.
  StageReport(const store::Stage& stage, store::Catalogue& catalogue, store::Catalogue* home, Request request);
  StageReport(const StageReport&) = delete;

  // The request's filter, with its rules.
  const observe::Filter& filter() const { return filter_; }
  // Reads the report; call it once. That begins a transaction on both catalogues, so ask them for anything else first.
  // With `counts_other_alerts`, it also counts the alerts that the filter hides.
  observe::Report& read(bool counts_other_alerts);

 private:
  const store::Stage& stage_;
  store::Catalogue& catalogue_;
  store::Catalogue* const home_;
  const store::Book book_;
  observe::Filter filter_;
  const policy::Policies policies_;
  const policy::Policies home_policies_;
  std::optional<observe::Observations> home_observations_;
  std::optional<observe::Observations> observations_;
  std::optional<observe::Report> in_home_;
  std::optional<observe::Report> in_workspace_;
};

}  // namespace stage::stager

#include "stager/pack/fleet.h"

#include "base/error.h"
#include "control/glance.h"
#include "policy/kept_guards.h"

namespace stage::pack {

void Fleet::add_file(const FleetInput& input, const std::string& path) {
  add(input.typed, input.name, [&] { return reader_.read_file(path); });
}

void Fleet::add_stage(const store::Stage& stage, policy::Rules rules) {
  add("", stage.name(), [&] {
    if (const auto problem = control::glance_at(stage, control::Counters::flushed).problem) throw Error(*problem);
    policy::add_kept_guards(rules, stage);
    return reader_.read_stage(stage, rules);
  });
}

void Fleet::add(const std::string& source, const std::string& name, const std::function<Task()>& read) {
  Task task;
  try {
    task = read();
  } catch (const Error& error) {
    if (error.cause() == ELIBACC) throw;  // A library is missing, which is no fault of this task.
    const bool is_refusal = error.cause() == EBADMSG && !source.empty();
    totals_.damaged.push_back(
        {source.empty() ? "stage " + name : source, std::string(is_refusal ? "" : "cannot be read: ") + error.what()});
    return listener_.skipped(totals_.damaged.back());
  }
  if (task.name.empty()) task.name = name;
  listener_.read(task);
  std::erase_if(task.rows,
                [&](const auto& row) { return !filter_.selects(row.first.first, row.first.second, row.second); });
  const Findings findings = findings_of(task);
  totals_.add(task, findings);
  writer_->add(task, source, findings);
}

const FleetTotals& Fleet::finish() {
  writer_->finish(totals_);
  return totals_;
}

}  // namespace stage::pack

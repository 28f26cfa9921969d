#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/context.h"
#include "cli/pack/limit_flags.h"
#include "observe/counters.h"

namespace stage::cli {

// The flags with which `report` adds up many packs, bundles or stages, and --fail-on.
class ManyTasks {
 public:
  // What the other flags of `report` say.
  struct Request {
    std::string format;
    std::optional<std::string> output;
    std::vector<std::string> operands;  // more files after --from; paths after --all-stages
    std::vector<std::string> rules;
    std::vector<observe::Op> ops;
    bool all = false;
    bool is_of_one_stage = false;  // --run, --events or --home
  };

  void declare(Arguments& arguments);
  // False for a report on one stage. Throws for wrong usage.
  bool is_wanted() const;
  // report() writes the report over many tasks. judge() applies --fail-on after a report on one stage. Both return the
  // exit code.
  int report(Context& context, const Request& request) const;
  int judge(Context& context, const std::string& mount_id) const;

 private:
  std::vector<std::string> from_;
  bool all_stages_ = false;
  std::vector<std::string> fail_on_;
  LimitFlags limits_;
};

}  // namespace stage::cli

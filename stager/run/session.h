#pragma once

#include <functional>

#include "stager/bundle/record.h"
#include "stager/run/request.h"

namespace stage::run {

// A record of a run that starts now.
bundle::RunRecord begin_record(const std::vector<std::string>& command);

// Carries out one run on an existing stage, from mounting it to saving the bundle. What goes wrong is in the record.
// It forks, takes over this process's signals and may leave a thread behind: a process calls it once, at its end.
// `on_admission` is called before the command starts, once the stage can no longer turn the run away.
bundle::RunRecord run_in_sandbox(const store::Stage& stage, RunRequest& request,
                                 const std::function<void()>& on_admission = {});

// Fills in the parts of the record's bundle that a run leaves out until they are asked for: the file hashes and the
// counters.
void complete_bundle(bundle::RunRecord& record, const store::Stage& stage);

}  // namespace stage::run

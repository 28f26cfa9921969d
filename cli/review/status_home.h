#pragma once

#include <string>
#include <vector>

#include "base/json_writer.h"
#include "cli/context.h"
#include "stager/changes/home_work.h"

// The stage's layer over $HOME, as `status`, `rm` and a run's summary show it.
namespace stage::cli {

// PATH arguments as paths of the home volume. One outside it is a usage error.
std::vector<std::string> home_paths(Context& context, const std::vector<std::string>& arguments);

// "~/library (2 changes)".
std::string describe(const stager::HomeWork& work);
// The command after which the stage of the same name there, or this stage's workspace, has that work.
std::string way_out(const Context& context, const std::string& stage, const stager::HomeWork& work);
void write_home_work(JsonWriter& json, const std::vector<stager::HomeWork>& work);

void print_home_status(Context& context, bool all, bool as_json);

// Before `rm`: throws if a project or a conversation would go with the stage. Returns the other work that would.
std::vector<std::string> require_nothing_lost_in_home(const Context& context, const store::Stage& stage,
                                                      const std::string& forced);
}  // namespace stage::cli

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
// The command that gets the work out of the layer. For a directory it moves the work to the stage of the same name
// there; for a file it copies it into this stage's workspace.
std::string way_out(const Context& context, const std::string& stage, const stager::HomeWork& work);
void write_home_work(JsonWriter& json, const std::vector<stager::HomeWork>& work);

void print_home_status(Context& context, bool all, bool as_json);

}  // namespace stage::cli

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "stager/bundle/record.h"
#include "stager/history/holdings.h"
#include "store/stage.h"

// What is worked out about a run once it is over.
namespace stage::run {

// How much the stage holds after the run, for its summary. Nothing if that cannot be told.
std::optional<stager::Holdings> holdings_after(const bundle::RunRecord& record, const store::Stage& stage);
// The bundle of a run that was refused before it had a stage to be recorded in.
std::string bundle_of_refusal(const std::vector<std::string>& command, const Error& error);

}  // namespace stage::run

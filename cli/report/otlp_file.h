#pragma once

#include "observe/report.h"
#include "store/stage.h"

namespace stage::cli {

// `report --format otlp`. `volume` is the one that `report` is of.
void print_otlp(const store::Stage& stage, const observe::Report& report, store::Volume volume);

}  // namespace stage::cli

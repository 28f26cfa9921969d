#pragma once

#include "observe/report.h"
#include "telemetry/records.h"

namespace stage::telemetry {

// Writes `stage report --format otlp`: the records that `stage run --otlp` sends, in OTLP's file format. Each line is
// one request in JSON, so memory does not grow with the number of events. `volume` is the one that `report` describes.
void write_log_file(const observe::Report& report, store::Volume volume, const Attributes& resource,
                    const observe::Sink& sink);

}  // namespace stage::telemetry

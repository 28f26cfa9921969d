#pragma once

#include "observe/report.h"

namespace stage::telemetry {

// `stage report --format otlp`: the records that `stage run --otlp` sends, in OTLP's file format. Each line is one
// request in JSON, so memory does not follow the number of events.
void write_log_file(const observe::Report& report, const observe::Sink& sink, const observe::Sink& say);

}  // namespace stage::telemetry

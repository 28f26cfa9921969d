#include "cli/report/otlp_file.h"

#include "cli/output.h"
#include "telemetry/log_file.h"
#include "telemetry/settings.h"

namespace stage::cli {

void print_otlp(const store::Stage& stage, const observe::Report& report, store::Volume volume) {
  telemetry::Warnings warnings;
  const telemetry::Attributes extra = telemetry::read_resource(warnings);
  for (const std::string& warning : warnings) say("warning: " + warning);
  telemetry::write_log_file(report, volume, telemetry::resource_of(stage.name(), stage.workspace(), extra), print);
}

}  // namespace stage::cli

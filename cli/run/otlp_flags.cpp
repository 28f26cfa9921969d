#include "cli/run/otlp_flags.h"

#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "cli/output.h"

namespace stage::cli {

void OtlpFlags::declare(Arguments& arguments) {
  arguments.option("--otlp", "URL", endpoint_,
                   "Send events to this OpenTelemetry collector; `env` takes it from OTEL_*");
  arguments.option("--otlp-wait", "DURATION", wait_, "The longest wait for the collector when the run ends (3s)");
}

void OtlpFlags::prepare() {
  if (wait_) {
    if (!endpoint_) throw Error("--otlp-wait needs --otlp", "name a collector, or drop it", ExitCode::usage);
    const auto milliseconds = parse_duration_ms(*wait_);
    if (!milliseconds) {
      throw Error(fmt::format("'{}' is not a duration", printable(*wait_)), "write it as in: --otlp-wait 10s",
                  ExitCode::usage);
    }
    patience_ = std::chrono::milliseconds(*milliseconds);
  }
  if (!endpoint_) return;
  if (telemetry::is_disabled()) return say("warning: no events are sent, since OTEL_SDK_DISABLED is true");
  telemetry::Warnings warnings;
  telemetry::Settings settings = telemetry::read_settings(*endpoint_, warnings);
  for (const std::string& warning : warnings) say("warning: " + warning);
  shown_url_ = telemetry::shown_url(settings.url);
  exporter_.emplace(std::move(settings));
}

void OtlpFlags::start(const store::Stage& stage, const store::Run& run) {
  if (!exporter_) return;
  exporter_->start(stage, run);
  has_started_ = true;
}

void OtlpFlags::finish(const store::Run& run, const std::string& resend) {
  if (!std::exchange(has_started_, false)) return;
  const telemetry::Delivery delivery = exporter_->finish(run, patience_);
  const std::string why = delivery.problem.empty() ? "--otlp-wait has passed" : delivery.problem;
  const std::string remedy = resend.empty() ? "" : fmt::format("the stage has them all: {} --run {}", resend, run.id);
  if (delivery.dropped > 0) {
    say(fmt::format("warning: dropped {} of {} for {}: {}", with_commas(delivery.dropped),
                    count_of(delivery.events, "event"), shown_url_, why),
        remedy);
  } else if (!delivery.has_ended) {
    say(fmt::format("warning: the run's records did not all reach {}: {}", shown_url_, why), remedy);
  } else if (!delivery.problem.empty()) {
    say(fmt::format("warning: from {}: {}", shown_url_, why));
  }
  if (delivery.unrecorded > 0) {
    say(fmt::format("warning: {} came too fast to be recorded or sent", count_of(delivery.unrecorded, "event")));
  }
}

}  // namespace stage::cli

#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "cli/verb.h"
#include "telemetry/exporter.h"

namespace stage::cli {

// `run --otlp`. Without that flag, each call does nothing.
class OtlpFlags {
 public:
  void declare(Arguments& arguments);
  // Checks the flags and the variables, before anything is made.
  void prepare();
  void start(const store::Stage& stage, const store::Run& run);
  // Waits for the events to be sent, and warns of those that did not arrive. `resend` is the command that writes them
  // to a file; it is empty for a throwaway stage.
  void finish(const store::Run& run, const std::string& resend);

 private:
  std::optional<std::string> endpoint_, wait_;
  std::chrono::milliseconds patience_{3000};
  std::string shown_url_;
  std::optional<telemetry::Exporter> exporter_;
  bool has_started_ = false;
};

}  // namespace stage::cli

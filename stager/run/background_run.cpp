#include "stager/run/background_run.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "base/codec.h"
#include "stager/bundle/seal.h"
#include "stager/run/session.h"

namespace stage::run {
namespace {

constexpr size_t kKeptOutput = 4096;

std::string tail_of(const std::optional<sandbox::Capture>& capture, const sandbox::Environment& environment) {
  const std::string text = capture ? environment.redact(capture->bytes) : "";
  return text.substr(text.size() - std::min(text.size(), kKeptOutput));
}

RunResult result_of(const store::Stage& stage, RunRequest& request) {
  bundle::RunRecord record = run_in_sandbox(stage, request);
  complete_bundle(record, stage);
  for (const std::string& warning : record.warnings) request.say("warning: " + warning, {});
  if (record.failure) return {.error = record.failure->what(), .remedy = record.failure->remedy().text()};
  const sandbox::Output& output = record.outcome->output;
  RunResult result{.exit_code = record.run.exit_code,
                   .run_id = record.run.id,
                   .bundle_sha256 = std::string(bundle::seal_of(record.bundle)),
                   .output = tail_of(output.out, request.environment) + tail_of(output.err, request.environment),
                   .duration_ms = *record.run.ended_ms - record.run.started_ms};
  if (record.changes) result.changed_files = record.changes->total() - record.changes->in_git;
  for (const observe::RuleTotal& total : record.notable_hits()) result.rule_hits += total.counters.hits();
  return result;
}

std::string encode(const RunResult& result) {
  std::string bytes;
  Encoder encoder(bytes);
  encoder.number(result.exit_code.value_or(-1) + 1);
  for (const auto* text : {&result.error, &result.remedy, &result.run_id, &result.bundle_sha256, &result.output}) {
    encoder.text(*text);
  }
  encoder.number(result.duration_ms);
  encoder.number(result.changed_files);
  encoder.number(result.rule_hits);
  return bytes;
}

RunResult decode(std::string_view bytes) {
  Decoder decoder(bytes);
  RunResult result;
  if (const uint64_t code = decoder.number(); code > 0) result.exit_code = static_cast<int>(code - 1);
  for (auto* text : {&result.error, &result.remedy, &result.run_id, &result.bundle_sha256, &result.output}) {
    *text = decoder.text();
  }
  result.duration_ms = static_cast<int64_t>(decoder.number());
  result.changed_files = decoder.number();
  result.rule_hits = decoder.number();
  return result;
}

// Runs in the forked child. No exception may leave it: the child has copies of the parent's objects, whose destructors
// would remove the race's stages.
[[noreturn]] void run_and_report(const store::Stage& stage, RunRequest& request, int report) {
  try {
    check(prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0), "tie a run to its race");
    request.attached = false;
    write_at(report, encode(result_of(stage, request)), 0);
    _exit(0);
  } catch (const std::exception& error) {
    request.say(error.what(), {});
    _exit(1);
  }
}

}  // namespace

BackgroundRun::BackgroundRun(const store::Stage& stage, RunRequest& request) : report_(memory_file()) {
  // Flush first, or the child would print our buffered output a second time.
  if (std::fflush(stdout) != 0) throw_system_error("write the output");
  pid_ = check(fork(), "start a run");
  if (pid_ == 0) run_and_report(stage, request, report_.get());
}

BackgroundRun::~BackgroundRun() {
  cancel();
  if (pid_ != 0) retry_interrupted([&] { return waitpid(pid_, nullptr, 0); });
}

void BackgroundRun::cancel() const {
  if (pid_ != 0) kill(pid_, SIGTERM);
}

std::optional<RunResult> BackgroundRun::poll() {
  int status = 0;
  if (check(waitpid(pid_, &status, WNOHANG), "wait for a run") == 0) return std::nullopt;
  pid_ = 0;
  if (status != 0) return RunResult{.error = "its process ended without a result"};
  return decode(read_to_end(report_.get()));
}

}  // namespace stage::run

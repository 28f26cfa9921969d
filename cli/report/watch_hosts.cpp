#include "cli/report/watch_hosts.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.h"
#include "base/error.h"
#include "base/style.h"
#include "base/text.h"
#include "cli/json.h"

namespace stage::cli {

void RefusedHosts::add_waits(std::vector<pollfd>& waits) const {
  for (const Watched& watched : runs_) waits.push_back({watched.socket.get(), POLLIN, 0});
}

bool RefusedHosts::take(std::span<const pollfd> waits) {
  bool has_printed = false;
  auto wait = waits.begin();
  for (Watched& watched : runs_) {
    if ((wait++)->revents != 0 && take_notice(watched)) has_printed = true;
  }
  runs_.remove_if([](const Watched& watched) { return !watched.socket; });
  if (monotonic_ns() >= next_look_ns_) find_runs();
  return has_printed;
}

void RefusedHosts::find_runs() {
  next_look_ns_ = monotonic_ns() + int64_t{kBetweenLooksMs} * 1'000'000;
  try {
    for (const run::LiveRun& run : run::LiveRun::all_of(stage_)) {
      const auto is_same = [&](const Watched& watched) { return watched.run.id() == run.id(); };
      if (std::any_of(runs_.begin(), runs_.end(), is_same)) continue;
      if (Fd socket = run.begin_watch()) runs_.push_back({run, std::move(socket)});
    }
  } catch (const Error&) {
    // A run ended just as we connected to it. The next call finds the other runs.
  }
}

bool RefusedHosts::take_notice(Watched& watched) {
  const auto notice = receive_message(watched.socket.get());
  if (notice && notice->front() == "refused") {
    show_refusal(watched.run, notice->at(1), notice->at(2), notice->at(3));
    return true;
  }
  if (notice && notice->front() != "allowed") return false;
  std::erase_if(questions_, [&](const Question& question) {
    return question.run.id() == watched.run.id() && (!notice || question.target == notice->at(1));
  });
  notice ? show_answer(watched.run, notice->at(1), true) : watched.socket.reset();
  return notice.has_value();
}

void RefusedHosts::show_refusal(const run::LiveRun& run, const std::string& target, const std::string& reason,
                                const std::string& remedy) {
  // If an allowed name resolves to an address in the user's own network, that address must be allowed too. That is too
  // risky for a yes-or-no question, so we print the command instead.
  const bool asks = remedy == target;
  if (asks) questions_.push_back({++asked_, run, target});
  if (json_) {
    JsonWriter json = json_output(JsonWriter::Layout::one_line);
    json.begin_object()
        .field("type", "host_refused")
        .field("stage", stage_.name())
        .field("time_unix_ms", Time::now().unix_ms());
    json.field("run", run.id()).field("host", target).field("reason", reason).field("asks", asks).end_object();
    return;
  }
  print(fmt::format("{} {}: {}\n", styled(Style::red, "refused", color_), printable(target), printable(reason)));
  if (!asks) print(fmt::format("  allow that too: stage -s {} allow {}\n", stage_.name(), shell_quoted(remedy)));
}

void RefusedHosts::show_answer(const run::LiveRun& run, const std::string& target, bool allowed) const {
  if (!json_)
    return print(
        fmt::format("  {} {}\n", printable(target), allowed ? "is allowed until the run ends" : "stays refused"));
  JsonWriter json = json_output(JsonWriter::Layout::one_line);
  json.begin_object()
      .field("type", "host_answer")
      .field("stage", stage_.name())
      .field("run", run.id())
      .field("host", target);
  json.field("allowed", allowed).end_object();
}

void RefusedHosts::prompt() const {
  if (json_ || questions_.empty()) return;
  const std::string question = fmt::format("ask: allow {} until the run ends?", printable(questions_.front().target));
  print(styled(Style::bold, styled(Style::yellow, question, color_), color_) + "\n  [y]es or [n]o, then Enter\n");
}

void RefusedHosts::answer(bool allow) {
  const Question question = std::move(questions_.front());
  questions_.pop_front();
  if (!allow) return show_answer(question.run, question.target, false);
  try {
    // The run then tells every watcher that it is allowed.
    question.run.allow({question.target});
  } catch (const Error& error) {
    say(error.what(), error.remedy().text());
  }
}

}  // namespace stage::cli

#include "stager/run/race.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/columns.h"
#include "base/text.h"
#include "cli/json.h"
#include "cli/review/status_home.h"
#include "cli/run/introduction.h"
#include "cli/run/sandbox_flags.h"
#include "cli/run/summary.h"
#include "cli/view/base_flags.h"
#include "cli/view/view_flags.h"
#include "stager/history/checkpoints.h"
#include "stager/run/opening.h"

namespace stage::cli {
namespace {

struct Standings : run::RaceOutcome {
  const store::Stage& source;
  const run::Candidates& candidates;
  bool keeps_all;

  bool keeps(const run::Candidate& candidate) const { return keeps_all || candidate.passed(); }
};

[[noreturn]] void reject(const std::string& message) {
  throw Error(message, "write: stage race --try NAME=CMD --try NAME=CMD --check CMD", ExitCode::usage);
}

std::string command_for(const run::Candidate& candidate, const Context& context, std::string_view verb) {
  return context.choice().command(verb, candidate.fork->stage().name());
}

void write_run_keys(JsonWriter& json, const std::optional<run::RunResult>& result) {
  const bool ran = result && result->exit_code;
  const run::RunResult facts = result.value_or(run::RunResult());
  const auto observed = [&](std::string_view name, const auto& value) {
    json.field(name, ran ? std::optional(value) : std::nullopt);
  };
  json.field("exit_code", facts.exit_code).field("error", unless_empty(facts.error));
  observed("duration_ms", facts.duration_ms);
  observed("rule_hits", facts.rule_hits);
  observed("run_id", facts.run_id);
  observed("bundle_sha256", facts.bundle_sha256);
  observed("output", facts.output);
}

void print_json(const Standings& standings, const std::string& check_command) {
  JsonWriter json = json_output();
  std::vector<std::string_view> winners;
  json.begin_object().key("candidates").begin_array();
  for (const run::Candidate& candidate : standings.candidates) {
    if (candidate.passed()) winners.emplace_back(candidate.name);
    const bool ran = candidate.attempt && candidate.attempt->exit_code;
    json.begin_object().field("name", candidate.name).field("command", candidate.command);
    json.field("passed", candidate.passed()).field("kept", standings.keeps(candidate));
    json.field("stage", standings.keeps(candidate) ? std::optional(candidate.fork->stage().name()) : std::nullopt);
    json.field("changed_files", ran ? std::optional(candidate.attempt->changed_files) : std::nullopt);
    write_run_keys(json, candidate.attempt);
    json.key("check").begin_object().field("command", check_command);
    write_run_keys(json, candidate.check);
    json.end_object().end_object();
  }
  json.end_array().field("winners", winners).field("interrupted", standings.interruption != 0);
  json.field("source_unchanged", standings.before == standings.after);
  json.key("source").begin_object().field("stage", standings.source.name());
  json.field("checkpoint", standings.mark ? std::optional(stager::ref_of(*standings.mark)) : std::nullopt);
  json.field("stage_unchanged", standings.before.stage == standings.after.stage);
  json.field("workspace_unchanged", standings.before.workspace == standings.after.workspace);
  json.end_object().end_object();
}

std::vector<std::string> row_of(const run::Candidate& candidate) {
  const auto& attempt = candidate.attempt;
  if (!attempt || !attempt->exit_code) return {candidate.name, attempt ? "error" : "-", "-", "-", "-", "-"};
  std::string verdict = !candidate.check ? "-" : candidate.passed() ? "pass" : "error";
  if (!candidate.passed() && candidate.check && candidate.check->exit_code)
    verdict = fmt::format("fail ({})", *candidate.check->exit_code);
  return {candidate.name,
          std::to_string(*attempt->exit_code),
          verdict,
          duration_text(attempt->duration_ms),
          with_commas(attempt->changed_files),
          with_commas(attempt->rule_hits)};
}

void print_table(const Standings& standings, const Context& context) {
  std::vector<std::vector<std::string>> rows{{"name", "exit", "check", "time", "files changed", "rule hits"}};
  std::vector<std::vector<std::string>> next;
  for (const run::Candidate& candidate : standings.candidates) {
    rows.push_back(row_of(candidate));
    if (!standings.keeps(candidate)) continue;
    next.push_back({candidate.name + (candidate.passed() ? " passed:" : " was kept:"),
                    command_for(candidate, context, "diff"),
                    command_for(candidate, context, candidate.passed() ? "apply" : "bundle")});
  }
  print(columns(rows, {}, "<><>>>"));
  if (!next.empty()) print("\n" + columns(next));
}

void say_what_went_wrong(const Standings& standings) {
  for (const run::Candidate& candidate : standings.candidates) {
    for (const auto* result : {&candidate.attempt, &candidate.check}) {
      if (*result && !(*result)->exit_code)
        say(fmt::format("{}: {}", candidate.name, (*result)->error), (*result)->remedy);
    }
    for (const stager::HomeWork& work : candidate.dropped_work)
      say(fmt::format("{}: its work in {} is thrown away", candidate.name, describe(work)), "next time: --keep");
  }
  if (standings.before.stage != standings.after.stage) {
    say(fmt::format("warning: stage '{}' changed during the race; the forks do not have that",
                    standings.source.name()));
  }
  if (standings.before.workspace != standings.after.workspace && !standings.is_pinned) {
    say("warning: the workspace changed during the race, so the candidates may not have seen the same files");
  }
}

class Race : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.option("--try", "NAME=CMD", tries_, "A candidate: a shell command, and the name of its fork");
    arguments.option("--check", "CMD", check_, "The shell command that exits with 0 on a right result");
    arguments.option("--jobs", "N", jobs_, "How many candidates run at once (else all)");
    arguments.flag("--keep", keep_, "Keep the forks that fail too");
    arguments.flag("--json", json_, "Print the results as JSON");
    base_.declare_without_branch(arguments);
    declare_sandbox_flags(arguments, sandbox_);
    view_.declare(arguments);
  }

  int run(Context& context) override {
    if (tries_.empty() || check_.value_or("").empty()) reject("a race needs at least one --try, and a --check");
    const size_t jobs = job_count();
    const store::Stage& source = context.stage_to_read();
    run::require_usable_workspace(source);
    const control::ViewOptions view = view_.load(context);
    const run::Invoker invoker = invoker_of(context);
    run::Race race(sandbox_, invoker, view);
    for (const std::string& argument : tries_) add_candidate(race, argument, source);
    const run::RaceOutcome outcome = race.run(
        source, {.check = *check_,
                 .jobs = jobs,
                 .keeps_failures = keep_,
                 .pinned_copy = [&] { return base_.pinned_copy(context, std::nullopt); },
                 .on_fork = [](const run::Candidate& each) { introduce(each.request, each.name + ": ", false); }});
    const run::Candidates& candidates = race.candidates();
    const Standings standings{outcome, source, candidates, keep_};
    json_ ? print_json(standings, *check_) : print_table(standings, context);
    say_what_went_wrong(standings);
    if (outcome.interruption != 0) {
      say("the race was interrupted");
      return 128 + outcome.interruption;
    }
    if (std::any_of(candidates.begin(), candidates.end(), std::mem_fn(&run::Candidate::passed))) return 0;
    throw Error("no candidate passed the check",
                keep_ ? "" : "see their output with --json, or keep their forks with --keep");
  }

 private:
  size_t job_count() const {
    if (!jobs_) return tries_.size();
    size_t count = 0;
    const char* end = jobs_->data() + jobs_->size();
    if (std::from_chars(jobs_->data(), end, count).ptr == end && count > 0) return count;
    throw Error(fmt::format("--jobs takes a number above 0, not '{}'", printable(*jobs_)),
                "leave it out to run all at once", ExitCode::usage);
  }

  static void add_candidate(run::Race& race, const std::string& argument, const store::Stage& source) {
    const run::Candidates& candidates = race.candidates();
    const size_t equals = argument.find('=');
    if (equals == std::string::npos || equals + 1 == argument.size())
      reject(fmt::format("--try {} has no command", shell_quoted(argument)));
    const std::string name = source.sibling(argument.substr(0, equals)).name();
    if (std::any_of(candidates.begin(), candidates.end(),
                    [&](const run::Candidate& other) { return other.name == name; })) {
      reject(fmt::format("two candidates are named '{}'", name));
    }
    race.add_candidate(name, argument.substr(equals + 1));
  }

  std::vector<std::string> tries_;
  std::optional<std::string> check_, jobs_;
  bool keep_ = false;
  bool json_ = false;
  BaseFlags base_;
  run::SandboxOptions sandbox_;
  ViewFlags view_;
};

const Registration<Race> race_verb("race", Group::history,
                                   "Try several commands at once, each in a fork, and judge them by a check");

}  // namespace
}  // namespace stage::cli

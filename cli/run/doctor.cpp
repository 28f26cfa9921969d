#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/columns.h"
#include "cli/json.h"
#include "cli/verb.h"
#include "fusefs/adapter/levers.h"
#include "stager/run/prerequisites.h"

namespace stage::cli {
namespace {

using run::Prerequisite;

void print_findings_as_json(const std::vector<Prerequisite>& findings, const std::vector<fusefs::Lever>& levers,
                            bool is_ready) {
  JsonWriter json = json_output();
  json.begin_object().field("ok", is_ready).key("checks").begin_array();
  for (const Prerequisite& finding : findings) {
    json.begin_object(JsonWriter::Layout::one_line).field("name", finding.name).field("found", finding.found);
    json.field("required", finding.required).field("needed_for", finding.needed_for).field("detail", finding.detail);
    json.field("remedy", finding.found ? std::nullopt : std::optional(finding.remedy)).end_object();
  }
  json.end_array().key("levers").begin_array();
  for (const fusefs::Lever& lever : levers) {
    json.begin_object(JsonWriter::Layout::one_line).field("name", lever.name).field("on", lever.on);
    json.field("detail", lever.detail).end_object();
  }
  json.end_array().end_object();
}

void print_text(const std::vector<Prerequisite>& findings, const std::vector<fusefs::Lever>& levers) {
  print("Prerequisites:\n");
  for (const Prerequisite& finding : findings) {
    print(fmt::format("  {:<9}{:<12}{}\n", finding.found ? "found" : "MISSING", finding.name, finding.detail));
    if (finding.found) continue;
    std::istringstream lines(fmt::format("needed for {}\n{}", finding.needed_for, finding.remedy));
    for (std::string line; std::getline(lines, line);) print(fmt::format("{:<23}{}\n", "", line));
  }
  std::vector<std::vector<std::string>> rows;
  for (const fusefs::Lever& lever : levers) rows.push_back({lever.on ? "on" : "off", lever.name, lever.detail});
  print("\nSpeed levers:\n" + columns(rows, "  "));
}

class Doctor : public Verb {
 public:
  void declare(Arguments& arguments) override { arguments.flag("--json", json_, "Print the findings as JSON"); }

  int run(Context& /*context*/) override {
    fusefs::KernelFeatures features;
    const std::vector<Prerequisite> findings = run::check_prerequisites(features);
    const std::vector<fusefs::Lever> levers = fusefs::speed_levers(features);
    const bool is_ready =
        std::all_of(findings.begin(), findings.end(), [](const Prerequisite& f) { return f.found || !f.required; });
    json_ ? print_findings_as_json(findings, levers, is_ready) : print_text(findings, levers);
    return static_cast<int>(is_ready ? ExitCode::done : ExitCode::error);
  }

 private:
  bool json_ = false;
};

const Registration<Doctor> doctor_verb("doctor", Group::manage,
                                       "Check each prerequisite, and say how to get what is missing");

}  // namespace
}  // namespace stage::cli

#include <fmt/core.h>

#include <algorithm>

#include "base/columns.h"
#include "base/text.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/run/sandbox_flags.h"

namespace stage::cli {
namespace {

using run::Option;

constexpr size_t kLongestValue = 72;

// What the command line must be like for the option to count.
std::optional<std::string> pending_on(const Option& option) {
  if (!option.is_pending) return std::nullopt;
  const run::Condition& condition = option.entry.condition;
  const std::string with = condition.given.empty() ? "" : "with " + joined(condition.given, " or ");
  if (condition.not_given.empty()) return with;
  return fmt::format("{}{}without {}", with, with.empty() ? "" : ", ", joined(condition.not_given, " or "));
}

std::string shortened(const std::string& value) {
  return printable(value.size() <= kLongestValue ? value : to_utf8(value.substr(0, kLongestValue)) + "...");
}

class ProfileShow : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.optional("NAME", name_, "A profile, or its file (else the defaults of any command)");
    arguments.flag("--json", json_, "Print JSON");
  }

  int run(Context& context) override {
    const run::Profile profile = run::profile_named(name_.value_or("none"), invoker_of(context), {});
    json_ ? print_json(profile) : print_table(profile);
    if (!name_ && !json_)
      say("there are profiles for " + printable(joined(run::profile_names())), "see one: stage profile show NAME");
    return 0;
  }

 private:
  static void print_json(const run::Profile& profile) {
    JsonWriter json = json_output();
    json.begin_object().field("profile", unless_empty(profile.name));
    json.key("options").begin_array();
    for (const Option& option : profile.options) {
      const run::Entry& entry = option.entry;
      json.begin_object(JsonWriter::Layout::one_line).field("key", entry.key).field("value", option.value);
      json.field("source", entry.is_built_in ? entry.origin() : entry.source);
      json.field("line", entry.is_built_in ? std::nullopt : std::optional(entry.line));
      json.field("when", pending_on(option)).end_object();
    }
    json.end_array().field("profiles", run::profile_names()).end_object();
  }

  // Options that apply only to certain command lines come last, each group under its condition.
  static void print_table(const run::Profile& profile) {
    if (profile.options.empty()) return say("no options are set");
    std::vector<std::optional<std::string>> conditions{std::nullopt};
    for (const Option& option : profile.options) {
      if (std::ranges::count(conditions, pending_on(option)) == 0) conditions.push_back(pending_on(option));
    }
    for (const auto& condition : conditions) {
      std::vector<std::vector<std::string>> rows;
      if (!condition) rows.push_back({"OPTION", "VALUE", "FROM"});
      for (const Option& option : profile.options) {
        if (pending_on(option) != condition) continue;
        rows.push_back({option.entry.key, shortened(option.value), printable(option.entry.origin())});
      }
      print((condition ? fmt::format("\nOn a command line {}:\n", printable(*condition)) : "") + columns(rows));
    }
  }

  std::optional<std::string> name_;
  bool json_ = false;
};

const Registration<ProfileShow> profile_show_verb("profile show", Group::observe,
                                                  "List the options in force for an agent and where each came from");

}  // namespace
}  // namespace stage::cli

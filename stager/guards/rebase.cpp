#include "stager/guards/rebase.h"

#include "base/path.h"
#include "base/text.h"
#include "stager/git/config.h"
#include "stager/guards/words.h"

namespace stage::stager {
namespace {

// For any other strategy, git runs the program git-merge-NAME.
constexpr std::string_view kOwnStrategies = "ort recursive resolve octopus ours subtree";
constexpr size_t kLongestQuote = 60;

std::string last_two_names(std::string_view path) {
  return lower_case(join(name_of(parent_of(path)), name_of(path)));
}

std::vector<std::string> strategies_in(std::string_view path, std::string_view text) {
  std::vector<std::string> strategies;
  if (last_two_names(path) == "rebase-merge/strategy") strategies.emplace_back(trimmed(text));
  if (last_two_names(path) != "sequencer/opts") return strategies;
  for (const ConfigEntry& entry : parse_config(text)) {
    if (entry.key == "options.strategy") strategies.push_back(entry.value.value_or(""));
  }
  return strategies;
}

}  // namespace

std::vector<std::string> exec_commands(std::string_view todo) {
  std::vector<std::string> commands;
  for (std::string_view line : words_of(todo, "\n")) {
    line = trimmed(line);
    const std::string_view verb = line.substr(0, line.find_first_of(kWhiteSpace));
    if (verb == "exec" || verb == "x") commands.emplace_back(trimmed(line.substr(verb.size())));
  }
  return commands;
}

// Git never runs the steps in `done` and `git-rebase-todo.backup`.
bool steers_rebase(std::string_view path) {
  return is_among(last_two_names(path),
                  "rebase-merge/git-rebase-todo rebase-merge/strategy sequencer/todo sequencer/opts");
}

std::optional<std::string> why_rebase_runs_program(std::string_view path, std::string_view text) {
  for (const std::string& strategy : strategies_in(path, text)) {
    if (!strategy.empty() && !is_among(strategy, kOwnStrategies)) {
      return "git would go on by running git-merge-" + strategy.substr(0, kLongestQuote);
    }
  }
  const auto commands = last_two_names(path).ends_with("todo") ? exec_commands(text) : std::vector<std::string>();
  if (commands.empty()) return std::nullopt;
  return "git would go on with the step: exec " + commands[0].substr(0, kLongestQuote);
}

}  // namespace stage::stager

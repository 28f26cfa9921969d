#include "stager/run/script.h"

#include <algorithm>
#include <string_view>

namespace stage::run {
namespace {

constexpr std::string_view kSpace = " \t";
constexpr std::string_view kEndOfCommand = "\n;&|<>()";

// Reads the word that starts at or after `at`, and leaves `at` just past it.
std::string read_word(const std::string& script, size_t& at) {
  std::string word;
  char quote = 0;
  for (at = std::min(script.find_first_not_of(kSpace, at), script.size()); at < script.size(); ++at) {
    const char letter = script[at];
    if (letter == '\\' && quote != '\'' && at + 1 < script.size()) {
      if (script[++at] != '\n') word += script[at];
    } else if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (quote == 0 &&
               (kSpace.find(letter) != std::string::npos || kEndOfCommand.find(letter) != std::string::npos)) {
      break;
    } else {
      word += letter;
    }
  }
  return word;
}

}  // namespace

std::vector<std::string> first_command_of(const std::string& script) {
  size_t at = 0;
  std::vector<std::string> words{read_word(script, at)};
  while (at < script.size() && kEndOfCommand.find(script[at]) == std::string::npos) {
    words.push_back(read_word(script, at));
  }
  return words;
}

std::string with_arguments(const std::string& script, const std::vector<std::string>& arguments) {
  size_t at = 0;
  read_word(script, at);
  std::string text = script.substr(0, at);
  for (const std::string& argument : arguments) {
    text += " '";
    for (const char letter : argument) text += letter == '\'' ? "'\\''" : std::string(1, letter);
    text += "'";
  }
  return text + script.substr(at);
}

}  // namespace stage::run

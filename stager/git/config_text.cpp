#include "stager/git/config_text.h"

#include <algorithm>

#include "base/text.h"
#include "stager/git/command.h"

namespace stage::stager {
namespace {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kAround = " \t\r\"";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kAround)));
  return text.substr(0, text.find_last_not_of(kAround) + 1);
}

}  // namespace

std::optional<std::string> value_in_config(std::string_view config, std::string_view name) {
  std::optional<std::string> value;
  for (const std::string_view line : split_output(config)) {
    const size_t equals = line.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string_view key = line.substr(0, equals);
    if (lower_case(trimmed(key.substr(key.rfind(']') + 1))) == name) value = trimmed(line.substr(equals + 1));
  }
  return value;
}

}  // namespace stage::stager

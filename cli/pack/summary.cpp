#include "cli/pack/summary.h"

#include <fmt/core.h>

#include <map>
#include <vector>

#include "base/text.h"
#include "cli/output.h"

namespace stage::cli {

std::string pack_in_words(const pack::Summary& summary) {
  constexpr size_t kShortId = 7;
  return fmt::format("{}, {}, {} and {}{}", count_of(summary.changes, "change"), count_of(summary.commits, "commit"),
                     count_of(summary.checkpoints, "checkpoint"), count_of(summary.runs, "run"),
                     summary.base.empty() ? "" : ", based on commit " + summary.base.substr(0, kShortId));
}

void say_what_is_missing(const pack::Summary& summary) {
  constexpr size_t kMostNamed = 10;
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [what, why] : summary.left_out) by_reason[why].push_back(what);
  for (const auto& [why, things] : by_reason) {
    std::string names;
    for (size_t at = 0; at < things.size() && at < kMostNamed; ++at)
      names += (at == 0 ? "" : ", ") + printable(things[at]);
    if (things.size() > kMostNamed) names += fmt::format(" and {} more", with_commas(things.size() - kMostNamed));
    say(fmt::format("left out {}: {}", names, printable(why)));
  }
  for (const std::string& warning : summary.warnings) say("warning: " + warning);
}

}  // namespace stage::cli

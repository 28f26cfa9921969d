#include "stager/land/landings.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/files.h"
#include "stager/git/binary.h"

namespace stage::stager {
namespace {

// The file has one line for each landing, oldest first: "SOURCE LANDED SIGNED :FROM :BRANCH".
std::string file_of(const store::Stage& stage) {
  return stage.file("landings");
}

}  // namespace

std::vector<Landing> landings_of(const store::Stage& stage) {
  std::istringstream lines(read_file_if_present(file_of(stage)).value_or(""));
  std::vector<Landing> landings;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    Landing one;
    if (!(words >> one.source >> one.landed >> one.is_signed >> one.from >> one.branch)) continue;
    one.from.erase(0, 1);
    one.branch.erase(0, 1);
    if (names_object(one.source) && names_object(one.landed)) landings.push_back(std::move(one));
  }
  std::ranges::reverse(landings);
  return landings;
}

void add_landing(const store::Stage& stage, const Landing& landing) {
  // A staged HEAD may name anything, and white space in the name would break the line's format.
  const std::string from = landing.from.find_first_of(" \t\n\v\f\r") == std::string::npos ? landing.from : "";
  replace_file(file_of(stage), read_file_if_present(file_of(stage)).value_or("") +
                                   fmt::format("{} {} {:d} :{} :{}\n", landing.source, landing.landed,
                                               landing.is_signed, from, landing.branch));
}

}  // namespace stage::stager

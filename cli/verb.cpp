#include "cli/verb.h"

#include "cli/output.h"

namespace stage::cli {

int Verb::fail(const Error& error, const StageChoice& choice) {
  say(error.what(), error.remedy().text(choice));
  return static_cast<int>(error.code());
}

std::vector<VerbEntry>& all_verbs() {
  static std::vector<VerbEntry> verbs;
  return verbs;
}

}  // namespace stage::cli

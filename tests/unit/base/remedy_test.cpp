#include "base/remedy.h"

#include <doctest/doctest.h>

namespace stage {

TEST_CASE("a remedy's commands get the user's -C and -s, and its text stays as it is") {
  const Remedy remedy = Remedy::command("this one: ", "log") + Remedy::command("that one: ", "status", "other") +
                        "a file is named: stage log";
  CHECK(remedy.text() == "this one: stage log\nthat one: stage -s other status\na file is named: stage log");
  const StageChoice choice{.workspace = "'my app'", .stage = "fix"};
  CHECK(remedy.text(choice) ==
        "this one: stage -C 'my app' -s fix log\nthat one: stage -C 'my app' -s other status\n"
        "a file is named: stage log");
  CHECK(Remedy::decode(remedy.encode()).text(choice) == remedy.text(choice));
}

TEST_CASE("an empty text is no remedy") {
  CHECK(Remedy("").empty());
  CHECK(Remedy::decode(Remedy().encode()).empty());
}

}  // namespace stage

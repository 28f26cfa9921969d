#include "base/path.h"

#include <doctest/doctest.h>

namespace stage {

TEST_CASE("a path is within a directory only at a slash") {
  CHECK(is_within("a/b", "a"));
  CHECK(is_within("a", "a"));
  CHECK(is_within("a", ""));
  CHECK(is_within("/a", "/"));
  CHECK_FALSE(is_within("ab", "a"));
  CHECK(std::string(relative_to("a/b/c", "a")) == "b/c");
}

TEST_CASE("normalizing never climbs above the root") {
  CHECK(normalize("/a/./b//../c/") == "/a/c");
  CHECK(normalize("/../../a") == "/a");
  CHECK(normalize("/a/..") == "/");
}

}  // namespace stage

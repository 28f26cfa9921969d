#include "stager/diff/hunks.h"

#include <doctest/doctest.h>

#include <random>

namespace stage::stager {
namespace {

// The text uses few different lines, so that two texts have much in common.
std::string random_text(std::mt19937& random) {
  std::string text;
  for (size_t lines = random() % 30; lines > 0; --lines) {
    text += std::string(random() % 3, static_cast<char>('a' + random() % 2)) + (random() % 8 == 0 ? "\r\n" : "\n");
  }
  return random() % 4 == 0 ? text + "end" : text;
}

std::vector<Hunk> smallest_hunks(std::string_view before, std::string_view after) {
  std::vector<Hunk> parts;
  for (const Hunk& hunk : find_hunks(before, after)) {
    for (Hunk& part : split_hunk(hunk)) parts.push_back(std::move(part));
  }
  return parts;
}

TEST_CASE("all hunks, whole or split, turn one text into the other") {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const std::string before = random_text(random);
    const std::string after = random_text(random);
    CAPTURE(round);
    REQUIRE(apply_hunks(before, find_hunks(before, after)) == after);
    REQUIRE(apply_hunks(before, smallest_hunks(before, after)) == after);
  }
}

TEST_CASE("one part of a split hunk applies without its neighbour") {
  const std::string before = "1\n2\n3\n4\n5\n";
  const std::string after = "1\ntwo\nTWO\n3\n5\n";
  REQUIRE(find_hunks(before, after).size() == 1);
  const std::vector<Hunk> parts = smallest_hunks(before, after);
  REQUIRE(parts.size() == 2);
  CHECK(apply_hunks(before, {parts[0]}) == "1\ntwo\nTWO\n3\n4\n5\n");
  CHECK(apply_hunks(before, {parts[1]}) == "1\n2\n3\n5\n");
  CHECK(parts[1].old_start == 2);
  CHECK(parts[1].new_start == 3);
}

}  // namespace
}  // namespace stage::stager

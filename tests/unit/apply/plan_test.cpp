#include "stager/history/plan.h"

#include <doctest/doctest.h>

#include "base/error.h"

namespace stage::stager {
namespace {

Plan sample_plan() {
  const Image image{{{7, 8, 9}, {10, 1, {-5, 6}, {7, 8}, {9, 10}, S_IFREG | 0640, 1, 2, 3, 4}},
                    {{"user.a", std::string("\0b", 2)}},
                    "target",
                    Digest{~0ULL, 1}};
  const Place place{store::Volume::git, "a/\xff"};
  const layer::Shown shown{layer::borrowing_record(12, "origin", image.version), layer::Base{image.version}};
  return {Action::undo,
          "fix",
          {1, 2},
          3,
          4,
          5,
          6,
          7,
          false,
          {place},
          {place},
          {{place, image, std::nullopt, true, false, true, false, 1, "survivor", 8, {9, 10}}},
          {{place, shown, shown, false, true, layer::Blob{1, 0, 2, 3, 4}, std::nullopt}}};
}

TEST_CASE("a plan reads back as it was written") {
  CHECK(decode_plan(encode_plan(sample_plan()), "plan") == sample_plan());
}

TEST_CASE("a plan that is cut short or has a wrong byte is refused") {
  const std::string bytes = encode_plan(sample_plan());
  for (size_t at = 0; at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] ^= 1;
    CHECK_THROWS_AS(decode_plan(damaged, "plan"), Error);
    CHECK_THROWS_AS(decode_plan(bytes.substr(0, at), "plan"), Error);
  }
}

TEST_CASE("a plan of a newer format is refused by name") {
  CHECK_THROWS_WITH(decode_plan("stage plan\n\x04", "plan"), "plan has format 4, and this release reads only up to 3");
}

}  // namespace
}  // namespace stage::stager

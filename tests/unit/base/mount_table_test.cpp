#include "base/mount_table.h"

#include <doctest/doctest.h>

namespace stage {

TEST_CASE("the mount table is read with escapes, any number of tags and an empty source") {
  const std::vector<MountEntry> table = parse_mount_table(
      "36 35 0:52 / /a\\040b rw shared:1 master:2 - fuse.stage /state\\134x rw\n"
      "37 35 0:53 /cut short\n"
      "38 35 0:54 /sub /tmp rw - tmpfs  rw\n");
  REQUIRE(table.size() == 2);
  CHECK(table[0].is_view());
  CHECK(table[0].mount_point == "/a b");
  CHECK(table[0].source == "/state\\x");
  CHECK(table[0].device == "0:52");
  CHECK_FALSE(table[1].is_view());
  CHECK(table[1].root == "/sub");
  CHECK(table[1].source.empty());
}

}  // namespace stage

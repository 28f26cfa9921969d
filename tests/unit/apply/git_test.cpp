#include <doctest/doctest.h>

#include "stager/git/index.h"
#include "stager/git/refs.h"

namespace stage::stager {
namespace {

// Builds a git index with the one entry "ab". Each byte of its times and inode is `stat`, and each byte of its object
// id is `object`.
std::string index_of(char version, char stat, char object, const std::string& extension = "") {
  using namespace std::string_literals;
  const std::string name = version == 4 ? "\0ab\0"s : "ab"s + std::string(8, '\0');
  return "DIRC\0\0\0"s + version + "\0\0\0\1"s + std::string(24, stat) + "\0\0\x81\xa4"s + std::string(12, stat) +
         std::string(20, object) + "\0\2"s + name + extension + std::string(20, stat);
}

TEST_CASE("an index is the same after a refresh, with a cache, or in another version") {
  CHECK(same_index(index_of(2, 1, 1), index_of(2, 2, 1)));
  CHECK(same_index(index_of(2, 1, 1), index_of(4, 2, 1, std::string("TREE\0\0\0\6\0-1 0\n", 14))));
}

TEST_CASE("an index differs by an object, by an extension that git must know, or if it cannot be read") {
  const std::string index = index_of(2, 1, 1);
  CHECK_FALSE(same_index(index, index_of(2, 1, 2)));
  CHECK_FALSE(same_index(index, index_of(2, 1, 1, std::string("link\0\0\0\1x", 9))));
  for (size_t size = 0; size < index.size(); ++size) CHECK_FALSE(same_index(index, index.substr(0, size)));
}

TEST_CASE("a branch named index is no index") {
  CHECK(is_git_index(store::Volume::workspace, "lib/.git/index"));
  CHECK(is_git_index(store::Volume::git, "worktrees/a/index"));
  CHECK_FALSE(is_git_index(store::Volume::workspace, ".git/refs/heads/index"));
  CHECK_FALSE(is_git_index(store::Volume::workspace, "docs/index"));
}

TEST_CASE("a packed ref goes with its peeled line, and no name leads out of refs") {
  const std::string packed = "# pack-refs with: peeled\n1 refs/tags/a\n^2\n3 refs/tags/b\n^4\n5 refs/../hooks/x\n";
  CHECK(parse_packed_refs(packed) == PackedRefs{{"refs/tags/a", "1"}, {"refs/tags/b", "3"}});
  CHECK(without_packed_ref(packed, "refs/tags/a") ==
        "# pack-refs with: peeled\n3 refs/tags/b\n^4\n5 refs/../hooks/x\n");
  CHECK(branch_in("ref: refs/../config").empty());
}

}  // namespace
}  // namespace stage::stager

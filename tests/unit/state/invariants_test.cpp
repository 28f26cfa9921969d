#include "state/invariants.h"

#include <doctest/doctest.h>

namespace stage::layer {
namespace {

const Version kDirectory{{5}, {.mode = S_IFDIR | 0755}};

Record new_file(NodeId id, uint32_t links) {
  return {.id = id, .attributes = {.mode = S_IFREG | 0644, .links = links}};
}

std::string fault_after(Transaction steps) {
  State state;
  state.apply({Put{borrowing_record(kRootId, "", kDirectory)}, Put{borrowing_record(2, "d", kDirectory)},
               Link{kRootId, "d", 2}, Put{new_file(3, 1)}, Link{2, "file", 3}});
  state.apply(std::move(steps));
  return check_invariants(state).value_or("none");
}

}  // namespace

TEST_CASE("each broken invariant is named") {
  CHECK(fault_after({}) == "none");
  CHECK(fault_after({Drop{3}}).starts_with("an entry has no record"));
  CHECK(fault_after({Unlink{kRootId, "d"}}).ends_with("that no path leads to"));
  CHECK(fault_after({Unlink{2, "file"}}).ends_with("has no name"));
  CHECK(fault_after({Link{kRootId, "twin", 3}}).ends_with("has a wrong count of links"));
  CHECK(
      fault_after({Unlink{2, "file"}, Drop{3}, Link{kRootId, "e", 2}}).ends_with("is a directory with several names"));
  CHECK(fault_after({Put{borrowing_record(4, "d", kDirectory)}, Link{kRootId, "e", 4}})
            .ends_with("borrows from the same directory as another"));
}

}  // namespace stage::layer

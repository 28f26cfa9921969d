#include "state/state.h"

#include <doctest/doctest.h>

namespace stage::layer {
namespace {

Version file(uint64_t inode, uint64_t birth, uint32_t links) {
  return {{inode, birth}, {.mode = S_IFREG | 0644, .links = links}};
}

}  // namespace

TEST_CASE("a workspace file keeps its number unless a staged file has it") {
  State state;
  CHECK(state.match(file(77, 1, 1)).id == 77);
  state.apply(Put{borrowing_record(77, "a", file(77, 1, 1))});
  const State::Match reused = state.match(file(77, 2, 1));
  CHECK(reused.id != 77);
  CHECK(reused.id < NodeId{1} << 53);
  CHECK(reused.record == nullptr);
}

TEST_CASE("a staged file answers for its other links, but not for a name that the user moved it to") {
  State state;
  state.apply(Put{borrowing_record(77, "linked", file(77, 1, 2))});
  state.apply(Put{borrowing_record(78, "lone", file(78, 1, 1))});
  CHECK(state.match(file(77, 1, 2)).record == state.record(77));
  CHECK(state.match(file(78, 1, 1)).record == nullptr);
}

TEST_CASE("a mark freezes the blobs from before it, for good") {
  State state;
  const Blob blob{.area = 1, .epoch = state.epoch()};
  CHECK_FALSE(state.is_frozen(blob));
  state.apply(AddMark{{.id = state.epoch()}});
  state.apply(RemoveMark{blob.epoch});
  CHECK(state.is_frozen(blob));
}

}  // namespace stage::layer

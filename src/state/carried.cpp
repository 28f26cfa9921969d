#include "state/carried.h"

#include "state/expansion.h"

namespace stage::layer {

std::string_view carrier_of(const State& state, const Record& record) {
  std::string_view carrier;
  const Record* inner = &record;
  for (std::string_view path = record.origin->path; !parent_of(path).empty(); path = parent_of(path)) {
    const Record* above = state.borrower_of(parent_of(path));
    if (above == nullptr || state.child(above->id, name_of(path)) != inner || !has_moved(state, *above)) break;
    carrier = parent_of(path);
    inner = above;
  }
  return carrier;
}

}  // namespace stage::layer

#include "observe/rows.h"

#include <cstdint>

#include "base/codec.h"

namespace stage::observe {

Counters counters_from(const store::Statement& row, int column) {
  const auto at = [&](int offset) { return static_cast<uint64_t>(row.number(column + offset)); };
  return {at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)};
}

Op op_from(const store::Statement& row, int column) {
  const auto op = op_named(row.bytes(column));
  if (!op) Decoder::malformed();
  return *op;
}

Event event_from(const store::Statement& row) {
  const std::string_view outcome = row.bytes(3);
  const std::string_view first = row.bytes(4);
  return {row.number(0),
          row.text(1),
          op_from(row, 2),
          outcome == "denied"   ? Outcome::denied
          : outcome == "failed" ? Outcome::failed
                                : Outcome::succeeded,
          first == "read"     ? First::read
          : first == "change" ? First::change
                              : First::no,
          row.text(5),
          static_cast<int>(row.number(6)),
          row.text(7)};
}

}  // namespace stage::observe

#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "state/record.h"

namespace stage::layer {

// The steps that change a State. Each sets or clears one key, whatever that held before, so only the last step on a key
// matters. Put and Drop change records, Link and Unlink change entries, and Claim and Release change claims.
struct Put {
  Record record;
};
// Removes only the record. The entries that lead to it, and a directory's own entries, need Unlink steps.
struct Drop {
  NodeId id;
};
struct Link {
  NodeId directory;
  std::string name;
  NodeId node;
};
struct Unlink {
  NodeId directory;
  std::string name;
};
struct Claim {
  std::string path;
  Base base;
};
struct Release {
  std::string path;
};
struct AddMark {
  Mark mark;
};
struct RemoveMark {
  uint32_t id;
};
// Raises the counters of a State, so that nothing is numbered twice once its record or mark is gone.
struct Advance {
  uint32_t epoch;
  NodeId next_id;
};

// Names the pinned base that the state lies over. It is the first step in a pinned stage's journal.
struct SetBase {
  uint32_t id;
};

// A step is stored with its index in this list, so the order is part of the journal's format.
using Step = std::variant<Put, Drop, Link, Unlink, Claim, Release, AddMark, RemoveMark, Advance, SetBase>;

// Steps that take effect together or not at all.
using Transaction = std::vector<Step>;

void encode(const Step& step, std::string& out);
std::string encode(const Transaction& transaction);
// Appends the steps in `bytes` to `out`. Throws Error if the bytes are malformed, or hold a name or path that could
// lead out of the workspace, such as "..".
void decode(std::string_view bytes, Transaction& out);

}  // namespace stage::layer

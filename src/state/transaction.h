#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "state/record.h"

namespace stage::layer {

// Each step sets or clears one key of a State whatever it held, so only the last step on a key matters.
struct Put {
  Record record;
};
// Leaves entries alone, both those that name the node and those of a directory.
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

// The order is part of the format.
using Step = std::variant<Put, Drop, Link, Unlink, Claim, Release, AddMark, RemoveMark, Advance, SetBase>;

// Steps that take effect together or not at all.
using Transaction = std::vector<Step>;

void encode(const Step& step, std::string& out);
std::string encode(const Transaction& transaction);
// Appends to `out`. Throws Error for bytes that are no transaction, and for names or paths that could leave a tree.
void decode(std::string_view bytes, Transaction& out);

}  // namespace stage::layer

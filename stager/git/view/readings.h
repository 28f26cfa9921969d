#pragma once

#include <map>
#include <optional>
#include <string>

#include "stager/git/view/moment.h"

namespace stage::stager {

// The workspace's git files as they were when one thread in the view read them. The user may commit between that
// thread's reading a file and replacing it. The thread's work is then based on these versions, so these are what must
// be held.
struct Readings {
  explicit Readings(const layer::Workspace& workspace) : refs(workspace) {}

  // The checkout as it was when the thread last opened the index, or else when it first took a lock.
  std::optional<Moment> checkout;
  // The checkout at the open before that. Git opens the index again before it writes a refresh, but with index.skipHash
  // it cannot tell that the file has changed, so the refresh may be of this earlier one.
  std::optional<Moment> earlier_checkout;
  // The checkout as it was when the thread last read a reftable's `tables.list` while holding its lock.
  std::optional<Moment> stack;
  // packed-refs as the thread last read it, and the first few branches that it read, since it may switch to one of
  // them.
  Moment refs;
  int branches_read = 0;
  // With `--observe light` we see lookups and not opens. This has, by path, the files as they were at the thread's last
  // lookup, until a read confirms it: see layer::Sign.
  std::map<std::string, Moment> lookups;
};

}  // namespace stage::stager

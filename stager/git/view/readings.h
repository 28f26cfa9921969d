#pragma once

#include <map>
#include <optional>
#include <string>

#include "stager/git/view/moment.h"

namespace stage::stager {

// The workspace's git files as one thread in the view found them. The user may commit between that thread's reading a
// file and replacing it, and then its work goes with these and not with the present ones.
struct Readings {
  explicit Readings(const layer::Workspace& workspace) : refs(workspace) {}

  // The checkout when the thread last opened the index, or else first took a lock.
  std::optional<Moment> checkout;
  // The same when it opened the index the time before. Git looks again before it writes a refresh, but without a
  // checksum (index.skipHash) it cannot tell that the file has changed.
  std::optional<Moment> earlier_checkout;
  // The checkout when it last read a reftable's list under the lock.
  std::optional<Moment> stack;
  // packed-refs as it last read it, and the first few branches that it read, one of which it may switch to.
  Moment refs;
  int branches_read = 0;
  // By path, what it found when it last looked up a file that it has not read since: see layer::Sign.
  std::map<std::string, Moment> lookups;
};

}  // namespace stage::stager

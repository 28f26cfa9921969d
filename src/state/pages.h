#pragma once

#include <optional>
#include <string>
#include <vector>

#include "state/record.h"

namespace stage::layer {

// The entries of directories that a State has not needed yet, a page for each. All that is on a page is *plain*: the
// stage made it, it has one name, and it is not growing. A page always says the same, whatever the State has become.
class Pages {
 public:
  struct Entry {
    std::string name;
    Record record;
    bool has_page = false;
  };

  virtual ~Pages() = default;
  virtual std::vector<Entry> read(NodeId directory) = 0;
  // The directory on whose page a node is, if any.
  virtual std::optional<NodeId> directory_of(NodeId node) = 0;
};

}  // namespace stage::layer

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "state/record.h"

namespace stage::layer {

// The directories that a State has not loaded yet, so that a server can start without reading all of node_modules. Each
// has its entries on one *page*. A page holds only files that the stage made, that have a single name, and that are not
// being written. Its contents never change, whatever steps the State has taken since.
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

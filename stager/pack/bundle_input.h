#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "stager/pack/format/reader.h"

// Reads run bundles, which are as untrusted as packs.
namespace stage::pack {

// Adds the hosts that the proxy refused to `hosts`, with their counts. The bundle is one of our own, and may be a
// draft.
void add_refused_hosts(std::string_view bundle, std::map<std::string, uint64_t>& hosts);

struct BundleContents {
  Notes notes;
  std::vector<std::string> changed;  // the changed paths that git does not ignore
};

// Reads a bundle, and calls the observer as for a pack with that one run. Refuses a bundle that does not match its
// hash.
BundleContents read_bundle(std::string_view bundle, Observer& observer);

}  // namespace stage::pack

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "stager/pack/format/reader.h"

// Reading run bundles, which are as untrusted as packs.
namespace stage::pack {

// Adds those that the proxy refused, with how often. The bundle is one of our own, and may have gaps.
void add_refused_hosts(std::string_view bundle, std::map<std::string, uint64_t>& hosts);

struct BundleContents {
  Notes notes;
  std::vector<std::string> changed;  // the paths that are not ignored
};

// Tells the observer what a pack with that one run would. Refuses a bundle that does not match its seal.
BundleContents read_bundle(std::string_view bundle, Observer& observer);

}  // namespace stage::pack

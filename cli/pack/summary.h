#pragma once

#include <string>

#include "stager/pack/pack.h"

// What `pack` and `unpack` both say.
namespace stage::cli {

// "3 changes, 2 commits, 1 checkpoint and 1 run, based on commit 3f2a1c9".
std::string pack_in_words(const pack::Summary& summary);
// Names what stayed out of the pack, and gives its warnings.
void say_what_is_missing(const pack::Summary& summary);

}  // namespace stage::cli

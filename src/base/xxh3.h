#pragma once

// xxHash, with the widest vector code that the processor has, if the library can choose that. The hashes are the same.
#include <xxhash.h>
#ifdef STAGE_XXH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

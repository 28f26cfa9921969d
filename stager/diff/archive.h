#pragma once

#include "stager/changes/changes.h"
#include "stager/diff/patch.h"

namespace stage::stager {

// Writes what the changes add or alter as a POSIX tar archive, with modes, times, hard links and xattrs. Returns how
// many deletions and sockets it left out, since tar has no form for them. A file whose bytes are gone is an Error.
size_t write_archive(const layer::Snapshot& snapshot, const Changes& changes, const Sink& sink);

}  // namespace stage::stager

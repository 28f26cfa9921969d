#pragma once

#include <memory>

#include "stager/pack/git_import.h"
#include "stager/pin/base_draft.h"

namespace stage::pack {

// A pack that is being unpacked, and has passed every check that needs no base.
struct Arrival {
  const Contents& contents;
  layer::SharedFd spool;
  const GitImport& objects;

  layer::Content file(std::string_view sha256) const {
    const Span& span = contents.files.find(sha256)->second;
    return {spool, span.offset, span.size};
  }
};

// Makes and publishes the pinned base for a pack. It pins the pack's base commit, or the workspace as it is if there is
// none, and then adds the files in which the sender's base differed from that. Nothing is added in a git directory.
// `differing` gets the paths of those files.
std::unique_ptr<stager::BaseDraft> import_base(const store::Stage& stage, const Base& base, const Arrival& arrival,
                                               std::vector<std::string>& differing);

}  // namespace stage::pack

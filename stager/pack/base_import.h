#pragma once

#include <memory>

#include "stager/pack/git_import.h"
#include "stager/pin/base_draft.h"

namespace stage::pack {

// A pack that has passed every check that needs no base.
struct Arrival {
  const Contents& contents;
  layer::SharedFd spool;
  const GitImport& objects;

  layer::Content file(std::string_view sha256) const {
    const Span& span = contents.files.find(sha256)->second;
    return {spool, span.offset, span.size};
  }
};

// Pins the base's commit, or without one the workspace as it is, and lays over it what the sender's base had otherwise.
// Nothing of that goes into a git directory. The draft is published. `differing` gets the files that were laid over.
std::unique_ptr<stager::BaseDraft> import_base(const store::Stage& stage, const Base& base, const Arrival& arrival,
                                               std::vector<std::string>& differing);

}  // namespace stage::pack

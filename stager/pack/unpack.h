#pragma once

#include <functional>
#include <string>

#include "stager/pack/format/refusal.h"
#include "stager/pack/pack.h"
#include "stager/run/say.h"

namespace stage::pack {

struct UnpackOptions {
  Limits limits;
  bool allows_outside_links = false;
  bool includes_home = false;
  bool takes_packed_name = false;  // if false, the stage gets the name that the caller gave
};

struct Unpacked {
  store::Stage stage;
  Summary summary;
  std::vector<std::string> differing;  // files in which the base differs from its commit; not yet escaped
};

// Makes a pinned stage from a pack, completely or not at all. Nothing is written to the workspace or its repository. A
// refusal is an Error with the cause EBADMSG, whose message is the rest of a sentence about the pack.
Unpacked unpack(int fd, const store::Stage& stage, const UnpackOptions& options, run::Say say);

}  // namespace stage::pack

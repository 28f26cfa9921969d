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
  bool takes_packed_name = false;  // else the stage gets the name that it was asked for
};

struct Unpacked {
  store::Stage stage;
  Summary summary;
  std::vector<std::string> differing;  // the files in which its base is not the commit; not yet printable
};

// Makes a pinned stage of a pack, whole or not at all. Nothing is written to the workspace or its repository. A refusal
// is an Error with cause EBADMSG, whose message is the rest of a sentence about the pack.
Unpacked unpack(int fd, const store::Stage& stage, const UnpackOptions& options, run::Say say);

}  // namespace stage::pack

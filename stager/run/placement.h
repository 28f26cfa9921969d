#pragma once

#include <string>

#include "stager/run/attachment.h"

namespace stage::run {

// A request, fitted to where one stage's views are mounted.
struct Placement {
  sandbox::Plan plan;
  std::string checkpoint_socket;  // on the host; the caller listens there
};

// Mounts the home and git volumes, and adds to the request's environment what leads to them.
Placement place(const store::Stage& stage, Attachment& attachment, RunRequest& request, const std::string& run_id);

}  // namespace stage::run

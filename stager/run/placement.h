#pragma once

#include <list>
#include <string>

#include "stager/run/also.h"
#include "stager/run/attachment.h"

namespace stage::run {

// A run's sandbox plan, completed with the paths at which one stage's views are mounted.
struct Placement {
  sandbox::Plan plan;
  std::string checkpoint_socket;  // on the host; the caller listens there
};

// Mounts the home and git volumes, and adds to the request's environment what leads to them. The run shares its
// logins and kept paths from here on.
Placement place(const store::Stage& stage, Attachment& attachment, const std::list<AlsoRun>& also, RunRequest& request,
                const std::string& run_id);

// Ends the sharing that place() began, and has the server copy to the real home the logins and conversations that are
// still staged.
void stop_sharing(Attachment& attachment, const RunRequest& request);

}  // namespace stage::run

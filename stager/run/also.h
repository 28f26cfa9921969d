#pragma once

#include <string>

#include "stager/bundle/record.h"
#include "stager/run/attachment.h"

namespace stage::run {

// A run's part in the stage of the same name in another workspace, which exists.
class AlsoRun {
 public:
  // As attach(), it forks.
  AlsoRun(const store::Stage& main, const RunRequest& request, const Also& also);

  const store::Stage& stage() const { return stage_; }
  const std::string& mount_point() const { return attachment_.server.mount_point; }
  // Ends with a checkpoint, and records the run there too.
  void finish(bundle::RunRecord& record);

 private:
  const store::Stage stage_;
  Attachment attachment_;
};

}  // namespace stage::run

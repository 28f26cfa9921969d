#pragma once

#include <string>

#include "stager/bundle/record.h"
#include "stager/run/attachment.h"

namespace stage::run {

// For `run --also DIR`: the run's attachment to the stage of the same name in that other workspace. That stage must
// exist.
class AlsoRun {
 public:
  // This forks as attach() does, so call it before starting a thread.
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

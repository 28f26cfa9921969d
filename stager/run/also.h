#pragma once

#include <list>
#include <string>
#include <vector>

#include "stager/bundle/record.h"
#include "stager/run/attachment.h"
#include "stager/run/throwaway.h"

namespace stage::run {

// Throws a usage Error unless `run --also` can stage this directory. If only the stage's layer over $HOME has it, it is
// created: a project that a command has started there needs a place to be applied to.
void prepare_also_directory(const store::Stage& main, const std::string& directory);
// Makes a stage named like `main` in each directory, and moves into it what the layer over $HOME already holds for
// that directory. With `is_throwaway` they are empty instead, and last as long as the result.
std::list<Throwaway> open_also_stages(const store::Stage& main, const std::vector<Also>& others, bool is_throwaway,
                                      const Say& say);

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

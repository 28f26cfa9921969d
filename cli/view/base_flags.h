#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/context.h"
#include "cli/verb.h"
#include "stager/run/throwaway.h"

namespace stage::cli {

// -b, --base and --pin: what a new stage is based on.
class BaseFlags {
 public:
  void declare(Arguments& arguments);
  // Declares only --base and --pin, for `fork` and `race`, which name their stages themselves.
  void declare_without_branch(Arguments& arguments);

  // Sets the base that a new stage gets without --base: "live", "now" or a revision. `origin` names the file and line
  // of that setting, for errors.
  void use_default(const std::string& revision, std::string origin);

  bool is_given() const { return branch_ || revision_; }
  // With -b, has the context choose the stage of that name. Call it before anything asks for the stage.
  void choose_stage(Context& context) const;
  // The base to pin a new stage to; nothing for a live stage. Throws Error if the revision does not exist or the branch
  // cannot be made.
  std::optional<stager::PinRequest> request(Context& context) const;
  // A throwaway fork of the chosen stage on that base. Null without --base.
  std::unique_ptr<run::Throwaway> pinned_copy(Context& context, std::optional<uint32_t> mark) const;
  // Throws Error if the flags ask for another base than the existing stage has.
  void require_agreement(Context& context) const;

 private:
  std::optional<std::string> branch_;
  std::optional<std::string> revision_;
  std::vector<std::string> held_;
  std::optional<std::string> default_;
  std::string default_origin_;
};

}  // namespace stage::cli

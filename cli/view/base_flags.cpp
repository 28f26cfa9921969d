#include "cli/view/base_flags.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cli/output.h"
#include "stager/run/opening.h"
#include "stager/run/pinned_copy.h"

namespace stage::cli {

void BaseFlags::declare(Arguments& arguments) {
  arguments.option("-b,--branch", "NAME", branch_, "Make or resume the stage NAME, on a new git branch of that name");
  declare_without_branch(arguments);
}

void BaseFlags::declare_without_branch(Arguments& arguments) {
  arguments.option("--base", "REV", revision_,
                   "Pin a new stage at this commit, or with `now` at the files as they are");
  arguments.option("--pin", "PATH", held_, "Hold this ignored path still too");
}

void BaseFlags::choose_stage(Context& context) const {
  if (!branch_ || context.options().name || context.options().fresh) return;
  // A stage's name is a directory's name, so the branch feature/x gets the stage feature-x.
  std::string name = *branch_;
  std::ranges::replace(name, '/', '-');
  context.name_stage(name);
}

void BaseFlags::use_default(const std::string& revision, std::string origin) {
  if (revision != "live") default_ = revision;
  default_origin_ = std::move(origin);
}

std::optional<stager::PinRequest> BaseFlags::request(Context& context) const {
  const std::optional<std::string> revision = revision_ ? revision_ : default_;
  if (revision == "live" || (!branch_ && !revision)) {
    if (branch_) throw Error("-b pins the base, so it cannot go with --base live", "drop one of them", ExitCode::usage);
    if (held_.empty()) return std::nullopt;
    throw Error("--pin adds to a pinned base, and the stage would be live", "give -b NAME or --base REV too",
                ExitCode::usage);
  }
  if (branch_) stager::require_free_branch(context.stage(), *branch_);
  try {
    return stager::PinRequest{
        stager::resolve_base(context.stage(), revision.value_or("HEAD"), revision ? "--base" : "-b"),
        branch_.value_or(""), context.workspace_paths(held_)};
  } catch (const Error& error) {
    if (revision_ || !default_) throw;
    throw Error(fmt::format("{}: {}", printable(default_origin_), error.what()),
                "change \"base\" there, or give --base live", error.code());
  }
}

std::unique_ptr<run::Throwaway> BaseFlags::pinned_copy(Context& context, std::optional<uint32_t> mark) const {
  if (!request(context)) return nullptr;
  return run::pinned_copy(context.stage(), mark, revision_.value(), context.workspace_paths(held_), say);
}

void BaseFlags::require_agreement(Context& context) const {
  if (!is_given() && held_.empty()) return;
  run::require_same_base(context.stage(), branch_, revision_, context.workspace_paths(held_));
}

}  // namespace stage::cli

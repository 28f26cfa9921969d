#include "cli/view/view_flags.h"

#include <fmt/core.h>

#include "base/text.h"

namespace stage::cli {

void ViewFlags::declare(Arguments& arguments) {
  arguments.choice("--mode", {"stage", "read-only"}, mode_, "Stage changes, or refuse them");
  arguments.flag("--allow-other", allow_other_, "Let other users into the view");
  arguments.choice("--observe", {"fast", "exact", "light"}, observe_,
                   "exact counts what the kernel would cache; light, no opens or reads");
  arguments.option("--max-size", "SIZE", max_size_, "Give writers ENOSPC once the stage holds this much, such as 2G");
  policy_.declare(arguments);
}

control::ViewOptions ViewFlags::load(Context& context) const {
  const auto max_size = max_size_ ? parse_size(*max_size_) : std::nullopt;
  if (max_size_ && max_size.value_or(0) == 0) {
    throw Error(fmt::format("--max-size takes a size, not '{}'", printable(*max_size_)), "write it as 500M or 2G",
                ExitCode::usage);
  }
  return {
      .read_only = mode_ == "read-only",
      .allow_other = allow_other_,
      .observe = observe_ == "exact"   ? observe::Mode::exact
                 : observe_ == "light" ? observe::Mode::light
                                       : observe::Mode::fast,
      .max_size = max_size,
      .rules = policy_.load(context),
  };
}

}  // namespace stage::cli

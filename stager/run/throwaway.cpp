#include "stager/run/throwaway.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/path.h"
#include "stager/history/fork.h"
#include "stager/history/remove.h"

namespace stage::run {

Throwaway::Throwaway(store::Stage stage, const std::optional<stager::PinRequest>& base, Say say)
    : stage_(std::move(stage)), say_(say) {
  const auto fill = [this](const std::string& directory) { claim(directory); };
  if (!(base ? stager::create_pinned_stage(stage_, *base, fill) : stage_.create(fill))) {
    throw Error(fmt::format("a stage named '{}' appeared just now", stage_.name()), "run the command again");
  }
}

Throwaway::Throwaway(store::Stage stage, const store::Stage& source, std::optional<uint32_t> mark, Say say)
    : stage_(std::move(stage)), say_(say) {
  const auto forked =
      stager::fork_stage(source, stage_, mark, [this](const std::string& directory) { claim(directory); });
  if (forked.mark != 0) mark_ = forked.mark;
}

Throwaway::~Throwaway() {
  try {
    if (lock_) stager::remove_stage(stage_);
  } catch (const std::exception& error) {
    say_(fmt::format("warning: stage '{}' was left behind: {}", stage_.name(), error.what()), "remove it: stage gc");
  }
}

void Throwaway::claim(const std::string& directory) {
  lock_ = open_at(AT_FDCWD, join(directory, stager::kThrowawayFile), O_RDWR | O_CREAT);
  lock_file(lock_.get(), LockMode::exclusive);
}

void Throwaway::keep() {
  const Fd lock = std::move(lock_);
  check(unlink(stage_.file(stager::kThrowawayFile).c_str()), "keep the stage", stage_.name());
}

store::Stage unused_sibling(const store::Stage& stage, std::string_view prefix) {
  for (;;) {
    store::Stage sibling = stage.sibling(fmt::format("{}-{:06x}", prefix, random64() & 0xffffff));
    if (!sibling.exists()) return sibling;
  }
}

}  // namespace stage::run

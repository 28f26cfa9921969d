#pragma once

#include <optional>
#include <string>

#include "base/fd.h"
#include "stager/pin/pin.h"
#include "stager/run/say.h"
#include "store/stage.h"

namespace stage::run {

// A stage that lasts as long as this object. If the process dies first, gc removes it.
class Throwaway {
 public:
  // Creates an empty stage, which is pinned if `base` is given and live otherwise.
  Throwaway(store::Stage stage, const std::optional<stager::PinRequest>& base, Say say);
  // A fork of `source`, as it is now or was at a mark.
  Throwaway(store::Stage stage, const store::Stage& source, std::optional<uint32_t> mark, Say say);
  // Removes the stage, unless keep() was called. A failure is only a warning.
  ~Throwaway();

  const store::Stage& stage() const { return stage_; }
  // The checkpoint of the source at which it was forked, if the source has a history.
  std::optional<uint32_t> mark() const { return mark_; }
  // Makes it a stage like any other.
  void keep();

 private:
  void claim(const std::string& directory);

  store::Stage stage_;
  Say say_;
  std::optional<uint32_t> mark_;
  Fd lock_;
};

// A sibling that does not exist, with a name such as "PREFIX-3fa9c1".
store::Stage unused_sibling(const store::Stage& stage, std::string_view prefix);

}  // namespace stage::run

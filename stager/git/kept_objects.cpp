#include "stager/git/kept_objects.h"

#include <fmt/core.h>

#include "base/hash.h"

namespace stage::stager {

std::string kept_objects_directory(const store::Stage& stage, store::Volume volume, std::string_view git_directory) {
  return fmt::format("{}/objects/{}-{:016x}/objects", stage.shared_directory(), store::name_of(volume),
                     hash64(git_directory));
}

}  // namespace stage::stager

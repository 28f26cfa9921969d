#pragma once

#include <string>
#include <string_view>

#include "store/stage.h"

// Staged commits lean on workspace objects that the user's git may take for garbage. The stages of a workspace keep
// those objects together, as hard links or copies.
namespace stage::stager {

// Where the objects of a repository are kept, laid out as git's own `objects`. It need not exist. `git_directory` is
// the one that holds `objects`, such as ".git".
std::string kept_objects_directory(const store::Stage& stage, store::Volume volume, std::string_view git_directory);

}  // namespace stage::stager

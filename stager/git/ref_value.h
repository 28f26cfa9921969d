#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stage::stager {

// An object's name, or "ref: NAME". Nothing for a ref that does not exist.
using RefValue = std::optional<std::string>;

// Stands for a value that is not known. No ref has it.
constexpr std::string_view kUnknownRef = "?";

// One ref: as it was when the stage took it over, as the stage has it, and as the workspace has it now.
struct Ref {
  RefValue base;
  RefValue stage;
  RefValue user;

  bool stage_moved() const { return stage != base && stage != user; }
  bool user_moved() const { return user != base && user != stage; }
  bool diverged() const { return stage_moved() && user != base; }
};

}  // namespace stage::stager

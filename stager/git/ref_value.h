#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stage::stager {

// The value of a ref: an object id, or "ref: NAME". Nullopt if the ref does not exist.
using RefValue = std::optional<std::string>;

// A RefValue that means "not known". It equals no real value.
constexpr std::string_view kUnknownRef = "?";

// The three values of a ref in a merge: before the stage changed it, in the stage, and in the workspace now.
struct Ref {
  RefValue base;
  RefValue stage;
  RefValue user;

  bool stage_moved() const { return stage != base && stage != user; }
  bool user_moved() const { return user != base && user != stage; }
  bool diverged() const { return stage_moved() && user != base; }
};

}  // namespace stage::stager

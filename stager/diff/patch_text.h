#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "stager/diff/deltas.h"

// What the forms of a patch share.
namespace stage::stager {

// As git writes a name: in quotes and with C's escapes, if it holds anything but plain ASCII.
std::string quoted_name(std::string_view name);
// 100644, 100755 or 120000, which are all that git knows.
uint32_t git_mode(const Side& side);

struct Texts {
  std::string before;  // a missing side is empty
  std::string after;
  bool binary = false;
};

// True if a side is too large to be shown as text.
bool is_large(const Delta& delta);
// Nothing if a side cannot be read.
std::optional<Texts> read_texts(const Delta& delta);

}  // namespace stage::stager

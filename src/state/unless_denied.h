#pragma once

#include <cerrno>

#include "base/error.h"

namespace stage::layer {

// Returns what `read` returns, or an empty value if it throws an Error with cause EACCES. A part of the workspace that
// the user has made unreadable then counts as absent, and does not fail the whole operation.
template <typename Read>
auto unless_denied(Read read) -> decltype(read()) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.cause() != EACCES) throw;
    return {};
  }
}

}  // namespace stage::layer

#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "base/fd.h"
#include "data/content.h"

namespace stage::layer {

// All the bytes that an open regular file has now.
inline Content whole_content(Fd file) {
  const auto size = static_cast<uint64_t>(stat_of(file.get()).st_size);
  return {std::make_shared<const Fd>(std::move(file)), 0, size};
}

// A copy of `bytes`, in a file that exists only in memory.
inline Content content_in_memory(std::string_view bytes) {
  return whole_content(memory_file(bytes));
}

}  // namespace stage::layer

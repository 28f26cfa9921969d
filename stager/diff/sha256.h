#pragma once

#include <string>
#include <string_view>

#include "data/data_store.h"

namespace stage::stager {

// In lower-case hexadecimal.
std::string sha256_of(std::string_view bytes);
std::string sha256_of(const layer::Content& content);

}  // namespace stage::stager

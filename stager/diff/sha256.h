#pragma once

#include <string>
#include <string_view>

#include "base/sha.h"
#include "data/data_store.h"

namespace stage::stager {

// Reads the content in pieces, so its size does not matter.
void add_content(Sha& hash, const layer::Content& content);

// Both give lower-case hexadecimal.
std::string sha256_of(std::string_view bytes);
std::string sha256_of(const layer::Content& content);

}  // namespace stage::stager

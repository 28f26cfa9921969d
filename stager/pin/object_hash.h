#pragma once

#include <string>
#include <string_view>

#include "data/data_store.h"

namespace stage::stager {

// The hash that ends an index file, as raw bytes.
std::string index_checksum(std::string_view bytes, bool uses_sha256);
// The id of a blob with these very bytes, in hexadecimal.
std::string blob_id(const layer::Content& content, bool uses_sha256);

}  // namespace stage::stager

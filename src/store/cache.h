#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "store/stage.h"

// Cache files, which save verbs from repeating work. Any of them may be missing, stale or damaged, or be deleted at any
// time.
namespace stage::store {

std::string cache_directory(const Stage& stage);

struct Cached {
  std::string value;
  Fd file;
  uint64_t appendix = 0;  // the offset in `file` of the extra bytes that were saved after the value
};

// Returns nothing unless the cache was saved with this key and its value is intact. The appendix is neither read nor
// checked.
std::optional<Cached> read_cache(const Stage& stage, std::string_view name, std::string_view key);
// False if it could not be saved, as on a full disk.
bool save_cache(const Stage& stage, std::string_view name, std::string_view key, std::string_view value,
                std::string_view appendix = {});

}  // namespace stage::store

#include "store/cache.h"

#include <span>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/path.h"

namespace stage::store {
namespace {

struct Header {
  uint64_t size = 0;
  uint64_t hash = 0;  // of the value, seeded with the hash of the key
};

}  // namespace

std::string cache_directory(const Stage& stage) {
  return stage.file("cache");
}

std::optional<Cached> read_cache(const Stage& stage, std::string_view name, std::string_view key) {
  Cached cached{.file = try_open_at(AT_FDCWD, join(cache_directory(stage), name), O_RDONLY)};
  if (!cached.file) return std::nullopt;
  try {
    Header header;
    const std::span bytes(reinterpret_cast<char*>(&header), sizeof header);
    const auto length = static_cast<uint64_t>(stat_of(cached.file.get()).st_size);
    if (read_at(cached.file.get(), bytes, 0) != sizeof header || header.size > length) return std::nullopt;
    cached.value.resize(header.size);
    cached.value.resize(read_at(cached.file.get(), cached.value, sizeof header));
    if (hash64(cached.value, hash64(key)) != header.hash) return std::nullopt;
    cached.appendix = sizeof header + header.size;
    return cached;
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool save_cache(const Stage& stage, std::string_view name, std::string_view key, std::string_view value,
                std::string_view appendix) {
  // This does not create the stage's own directory, so a stage that has just been removed does not come back.
  if (mkdir(cache_directory(stage).c_str(), S_IRWXU) != 0 && errno != EEXIST) return false;
  const Header header{value.size(), hash64(value, hash64(key))};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  try {
    replace_file(join(cache_directory(stage), name), bytes.append(value).append(appendix), false);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace stage::store

#pragma once

#include <optional>
#include <string>
#include <string_view>

// A small stored file that is always replaced whole. Its first line is "stage KIND VERSION CHECKSUM", where the
// checksum is the XXH3-64 of all that follows, in hexadecimal. Use this for new files: base/sealed.h reads an older
// stored form, which has no version.
namespace stage::store {

struct SealedFormat {
  std::string_view kind;  // one word
  int version;
};

// Returns nothing if there is no such file. Throws Error with cause EIO for damage, and ENOTSUP for a newer version.
std::optional<std::string> read_sealed_file(const std::string& path, const SealedFormat& format);
// The file is durable when this returns.
void write_sealed_file(const std::string& path, const SealedFormat& format, std::string_view bytes);

}  // namespace stage::store

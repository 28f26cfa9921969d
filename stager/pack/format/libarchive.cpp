#include "stager/pack/format/libarchive.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/shared_library.h"

namespace stage::pack {
namespace {

// The soname of every libarchive from 3.1 on. packaging/build-deb finds the package to depend on by this string.
constexpr const char* kSoname = "libarchive.so.13";

Libarchive load() {
  const SharedLibrary library(kSoname, "libarchive", fmt::format("install the package that provides {}", kSoname),
                              ELIBACC);
  Libarchive table{};
#define STAGE_FIND(name) library.find("archive_" #name, table.name);
  STAGE_LIBARCHIVE_FUNCTIONS(STAGE_FIND)
#undef STAGE_FIND
  return table;
}

}  // namespace

const Libarchive& libarchive() {
  static const Libarchive table = load();
  return table;
}

}  // namespace stage::pack

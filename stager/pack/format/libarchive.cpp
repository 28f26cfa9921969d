#include "stager/pack/format/libarchive.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "base/error.h"

namespace stage::pack {
namespace {

// Of every release from 3.1 on. packaging/build-deb finds the package by this string.
constexpr const char* kSoname = "libarchive.so.13";

[[noreturn]] void throw_not_loaded() {
  throw Error(fmt::format("cannot load libarchive: {}", dlerror()),  // NOLINT(concurrency-mt-unsafe): per thread
              fmt::format("install the package that provides {}", kSoname), ExitCode::error, ELIBACC);
}

template <typename Function>
void find_function(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) throw_not_loaded();
}

Libarchive load() {
  void* library = dlopen(kSoname, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) throw_not_loaded();
  Libarchive table{};
#define STAGE_FIND(name) find_function(library, "archive_" #name, table.name);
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

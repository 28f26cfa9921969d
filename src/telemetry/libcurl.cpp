#include "telemetry/libcurl.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "base/error.h"

namespace stage::telemetry {
namespace {

constexpr const char* kSoname = "libcurl.so.4";

[[noreturn]] void throw_not_loaded() {
  throw Error(fmt::format("cannot load libcurl: {}", dlerror()),  // NOLINT(concurrency-mt-unsafe): per thread in glibc
              "install it: sudo apt install libcurl4");
}

template <typename Function>
void find_function(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) throw_not_loaded();
}

Libcurl load() {
  void* library = dlopen(kSoname, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) throw_not_loaded();
  Libcurl table{};
#define STAGE_FIND(name) find_function(library, "curl_" #name, table.name);
  STAGE_LIBCURL_FUNCTIONS(STAGE_FIND)
#undef STAGE_FIND

  if (table.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
    throw Error("cannot initialise libcurl", "reinstall it: sudo apt install --reinstall libcurl4");
  }
  return table;
}

}  // namespace

const Libcurl& curl() {
  static const Libcurl table = load();
  return table;
}

}  // namespace stage::telemetry

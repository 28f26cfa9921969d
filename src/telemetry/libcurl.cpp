#include "telemetry/libcurl.h"

#include "base/error.h"
#include "base/shared_library.h"

namespace stage::telemetry {
namespace {

constexpr const char* kSoname = "libcurl.so.4";

Libcurl load() {
  const SharedLibrary library(kSoname, "libcurl", "install it: sudo apt install libcurl4");
  Libcurl table{};
#define STAGE_FIND(name) library.find("curl_" #name, table.name);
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

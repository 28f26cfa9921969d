#pragma once

#include <dlfcn.h>

#include <string>
#include <utility>

#include "base/error.h"

namespace stage {

// A library that is loaded on first use, because linking it would slow the start of every command. It is never
// unloaded, so the functions found in it outlive this object.
class SharedLibrary {
 public:
  // A failure here or in find() throws "cannot load NAME: REASON", with that remedy and cause.
  SharedLibrary(const char* soname, std::string name, std::string remedy, int cause = 0)
      : name_(std::move(name)),
        remedy_(std::move(remedy)),
        cause_(cause),
        handle_(dlopen(soname, RTLD_LAZY | RTLD_LOCAL)) {
    if (handle_ == nullptr) fail();
  }

  template <typename Function>
  void find(const char* symbol, Function& function) const {
    function = reinterpret_cast<Function>(dlsym(handle_, symbol));
    if (function == nullptr) fail();
  }

 private:
  [[noreturn]] void fail() const {
    const char* reason = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps it per thread
    throw Error("cannot load " + name_ + ": " + (reason != nullptr ? reason : "no reason was given"), remedy_,
                ExitCode::error, cause_);
  }

  std::string name_;
  std::string remedy_;
  int cause_;
  void* handle_;
};

}  // namespace stage

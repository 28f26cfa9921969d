#include "stager/git/libgit2.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"

namespace stage::stager {
namespace {

[[noreturn]] void throw_not_loaded() {
  throw Error(fmt::format("cannot load libgit2: {}", dlerror()),  // NOLINT(concurrency-mt-unsafe): per thread in glibc
              "install the package that provides " STAGE_LIBGIT2_SONAME);
}

template <typename Function>
void find_function(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) throw_not_loaded();
}

Libgit2 load() {
  void* library = dlopen(STAGE_LIBGIT2_SONAME, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) throw_not_loaded();
  Libgit2 table{};
#define STAGE_FIND(name) find_function(library, "git_" #name, table.name);
  STAGE_LIBGIT2_FUNCTIONS(STAGE_FIND)
#undef STAGE_FIND

  if (table.libgit2_init() < 0) {
    throw Error("cannot initialise libgit2", "reinstall the package that provides " STAGE_LIBGIT2_SONAME);
  }
  return table;
}

}  // namespace

const Libgit2& git() {
  static const Libgit2 table = load();
  return table;
}

int check_git(int result, std::string_view action, std::string_view subject) {
  if (result >= 0) return result;
  const git_error* error = git().error_last();
  throw Error(fmt::format("cannot {}{}{}: {}", action, subject.empty() ? "" : " ", printable(subject),
                          error != nullptr ? printable(error->message) : "libgit2 gave no reason"));
}

}  // namespace stage::stager

#include "stager/git/libgit2.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace stage::stager {
namespace {

Libgit2 load() {
  const SharedLibrary library(STAGE_LIBGIT2_SONAME, "libgit2",
                              "install the package that provides " STAGE_LIBGIT2_SONAME);
  Libgit2 table{};
#define STAGE_FIND(name) library.find("git_" #name, table.name);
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

#include "stager/land/lfs.h"

#include "stager/diff/sha256.h"

namespace stage::stager {

std::string lfs_pointer_to(const layer::Content& content) {
  return lfs_pointer(sha256_of(content), content.size);
}

bool is_lfs_object(const layer::Content& content, std::string_view name) {
  return sha256_of(content) == stage::name_of(name);
}

Git::Arguments without_lfs(const Git::Arguments& arguments) {
  Git::Arguments all;
  for (const char* setting : {"process=", "smudge=", "clean=", "required=false"}) {
    all.insert(all.end(), {"-c", std::string("filter.lfs.") + setting});
  }
  all.insert(all.end(), arguments.begin(), arguments.end());
  return all;
}

}  // namespace stage::stager

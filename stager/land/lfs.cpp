#include "stager/land/lfs.h"

#include <fmt/core.h>

#include "stager/diff/sha256.h"

namespace stage::stager {
namespace {

constexpr std::string_view kVersion = "version https://git-lfs.github.com/spec/v1\n";
constexpr std::string_view kId = "\noid sha256:";
constexpr size_t kIdSize = 64;

}  // namespace

std::optional<std::string> lfs_object_named_by(std::string_view blob) {
  const size_t at = blob.size() <= kLongestLfsPointer && blob.starts_with(kVersion) ? blob.find(kId) : blob.npos;
  if (at == blob.npos) return std::nullopt;
  const std::string_view id = blob.substr(at + kId.size(), kIdSize);
  if (id.size() != kIdSize || id.find_first_not_of("0123456789abcdef") != id.npos) return std::nullopt;
  return fmt::format("lfs/objects/{}/{}/{}", id.substr(0, 2), id.substr(2, 2), id);
}

std::string lfs_pointer_to(const layer::Content& content) {
  return fmt::format("{}oid sha256:{}\nsize {}\n", kVersion, sha256_of(content), content.size);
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

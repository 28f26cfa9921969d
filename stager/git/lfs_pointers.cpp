#include "stager/git/lfs_pointers.h"

#include <fmt/core.h>

#include <sstream>

namespace stage::stager {
namespace {

constexpr std::string_view kLfsVersion = "version https://git-lfs.github.com/spec/v1\n";
constexpr std::string_view kLfsId = "\noid sha256:";
constexpr size_t kLfsIdSize = 64;

}  // namespace

std::optional<std::string> lfs_object_named_by(std::string_view blob) {
  const size_t at = blob.size() <= kLongestLfsPointer && blob.starts_with(kLfsVersion) ? blob.find(kLfsId) : blob.npos;
  if (at == blob.npos) return std::nullopt;
  const std::string_view id = blob.substr(at + kLfsId.size(), kLfsIdSize);
  if (id.size() != kLfsIdSize || id.find_first_not_of("0123456789abcdef") != id.npos) return std::nullopt;
  return fmt::format("lfs/objects/{}/{}/{}", id.substr(0, 2), id.substr(2, 2), id);
}

std::string lfs_pointer(std::string_view sha256, uint64_t size) {
  return fmt::format("{}oid sha256:{}\nsize {}\n", kLfsVersion, sha256, size);
}

std::set<std::string> lfs_objects_named_in(const Git& git, const std::string& ids) {
  constexpr uint64_t kShortestPointer = 120;
  std::istringstream objects(git.run({"cat-file", "--batch-check=%(objecttype) %(objectsize) %(objectname)"}, ids));
  std::string small;
  for (std::string line; std::getline(objects, line);) {
    std::istringstream words(line);
    std::string type;
    std::string id;
    uint64_t size = 0;
    if (words >> type >> size >> id && type == "blob" && size >= kShortestPointer && size <= kLongestLfsPointer)
      small += id + "\n";
  }
  const std::string blobs = git.run({"cat-file", "--batch=%(objectsize)"}, small);
  std::set<std::string> names;
  for (size_t at = 0; at < blobs.size();) {
    const size_t start = blobs.find('\n', at) + 1;
    const size_t size = std::stoull(blobs.substr(at, start - at));
    at = start + size + 1;
    if (auto name = lfs_object_named_by(std::string_view(blobs).substr(start, size))) names.insert(std::move(*name));
  }
  return names;
}

}  // namespace stage::stager

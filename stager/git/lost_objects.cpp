#include "stager/git/lost_objects.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "stager/git/kept_objects.h"

namespace stage::stager {
namespace {

// Searches a pack's .idx file for `id`. The file has an 8-byte header, then 256 counts of which the last is the total,
// then the sorted ids.
bool is_in_pack(int index, const std::string& id) {
  constexpr uint64_t kFirstId = 8 + 256 * 4;
  const auto hex_at = [&](uint64_t offset, size_t size) {
    std::string bytes(size, '\0');
    read_at(index, bytes, offset);
    std::string hex;
    for (const unsigned char byte : bytes) hex += fmt::format("{:02x}", byte);
    return hex;
  };
  const size_t size = id.size() / 2;
  for (uint64_t low = 0, high = std::stoull(hex_at(kFirstId - 4, 4), nullptr, 16); low < high;) {
    const uint64_t middle = (low + high) / 2;
    const std::string found = hex_at(kFirstId + middle * size, size);
    if (found == id) return true;
    if (found < id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return false;
}

// True if the real repository has the object. It goes through directory descriptors, because in a server Workspace's
// lookups by path would find the kept objects too.
bool has_object(const layer::Workspace& workspace, const std::string& objects, const std::string& id) {
  const layer::SharedFd loose = workspace.directory(join(objects, id.substr(0, 2)));
  if (loose && workspace.stat(loose->get(), Name(std::string_view(id).substr(2)))) return true;
  const layer::SharedFd packs = workspace.directory(join(objects, "pack"));
  return packs && std::ranges::any_of(list_directory(packs->get()), [&](const DirectoryEntry& entry) {
           const Fd index =
               entry.name.ends_with(".idx") ? layer::Workspace::open(packs->get(), Name(entry.name)) : Fd();
           return index && is_in_pack(index.get(), id);
         });
}

}  // namespace

std::string lost_boundaries(const store::Stage& stage, store::Volume volume, const layer::Workspace& workspace,
                            const std::string& git_directory) {
  const auto kept = read_file_if_present(kept_boundaries_file(kept_objects_directory(stage, volume, git_directory)));
  std::istringstream lines(kept.value_or(""));
  std::string lost;
  for (std::string id; std::getline(lines, id);) {
    const bool is_id =
        (id.size() == 40 || id.size() == 64) && id.find_first_not_of("0123456789abcdef") == std::string::npos;
    if (is_id && !has_object(workspace, join(git_directory, "objects"), id)) lost += id + "\n";
  }
  return lost;
}

std::map<std::string, std::string> lost_lfs_objects(const store::Stage& stage, store::Volume volume,
                                                    const layer::Workspace& workspace,
                                                    const std::string& git_directory) {
  const std::string kept = kept_lfs_directory(kept_objects_directory(stage, volume, git_directory));
  std::map<std::string, std::string> lost;
  for (const DirectoryEntry& outer : list_directory(kept)) {
    for (const DirectoryEntry& inner : list_directory(join(kept, outer.name))) {
      const std::string group = join(outer.name, inner.name);
      for (const DirectoryEntry& file : list_directory(join(kept, group))) {
        const std::string name = join("lfs/objects", join(group, file.name));
        if (!workspace.stat(join(git_directory, name))) lost.emplace(name, join(kept, join(group, file.name)));
      }
    }
  }
  return lost;
}

}  // namespace stage::stager

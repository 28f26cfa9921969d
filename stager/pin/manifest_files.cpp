#include "stager/pin/manifest_files.h"

#include "base/files.h"
#include "data/manifest.h"
#include "data/pinned_base.h"

namespace stage::stager {

bool has_manifest(const store::Stage& stage, uint32_t base, store::Volume volume) {
  const std::string path = layer::manifest_path(stage, base, volume);
  return exists(path) || exists(layer::manifest_copy_path(path));
}

void write_manifest(const store::Stage& stage, uint32_t base, store::Volume volume, std::string_view bytes) {
  const std::string path = layer::manifest_path(stage, base, volume);
  replace_file(layer::manifest_copy_path(path), bytes);
  replace_file(path, bytes);
}

std::vector<std::string> damaged_manifest_files(const store::Stage& stage, uint32_t base, store::Volume volume) {
  const std::string path = layer::manifest_path(stage, base, volume);
  const layer::Manifest sound(path);
  std::vector<std::string> files;
  if (!exists(layer::manifest_copy_path(path))) return files;
  for (const std::string& file : {path, layer::manifest_copy_path(path)}) {
    if (read_file_if_present(file) != sound.bytes()) files.push_back(file);
  }
  return files;
}

void repair_manifest_files(const store::Stage& stage, uint32_t base, store::Volume volume) {
  const layer::PinnedBase sound(stage, volume, base);  // While the base is open, gc leaves its directory alone.
  for (const std::string& file : damaged_manifest_files(stage, base, volume)) {
    replace_file(file, sound.manifest().bytes());
  }
}

}  // namespace stage::stager

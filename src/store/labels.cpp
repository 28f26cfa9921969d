#include "store/labels.h"

#include <array>

#include "base/files.h"
#include "base/path.h"
#include "base/sealed.h"

namespace stage::store {
namespace {

constexpr std::array kRoots{"git.root", "home.root"};

std::string sealed_copy_of(const std::string& file) {
  return file + ".sealed";
}

}  // namespace

std::optional<std::string> read_root(const std::string& file) {
  const std::string copy = read_file_if_present(sealed_copy_of(file)).value_or("");
  const auto path = unseal(copy);
  return path ? std::string(*path) : read_file_if_present(file);
}

void write_root(const std::string& file, const std::string& path) {
  if (read_file_if_present(sealed_copy_of(file)) != seal(path)) replace_file(sealed_copy_of(file), seal(path));
  if (read_file_if_present(file) != path) replace_file(file, path);
}

std::vector<std::string> damaged_labels(const Stage& stage) {
  std::vector<std::string> files;
  const std::string label = join(stage.shared_directory(), "workspace");
  if (read_file_if_present(label) != stage.workspace()) files.push_back(label);
  for (const char* name : kRoots) {
    const std::string file = stage.file(name);
    const auto copy = read_file_if_present(sealed_copy_of(file));  // Format 1 had no sealed copies.
    if (copy && !unseal(*copy)) files.push_back(sealed_copy_of(file));
    if (read_root(file) != read_file_if_present(file)) files.push_back(file);
  }
  return files;
}

void mend_labels(const Stage& stage) {
  if (damaged_labels(stage).empty()) return;
  replace_file(join(stage.shared_directory(), "workspace"), stage.workspace());
  for (const char* name : kRoots) {
    if (const auto path = read_root(stage.file(name))) write_root(stage.file(name), *path);
  }
}

}  // namespace stage::store

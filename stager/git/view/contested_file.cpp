#include "stager/git/view/contested_file.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include "layer/compare.h"
#include "stager/git/checkouts.h"

namespace stage::stager {
namespace {

std::vector<IndexRow> differing_rows(const MountedGitFiles& files, const CheckoutPaths& checkout) {
  const auto rows_of = [&](auto read) {
    const auto beside = [&](const std::string& name) { return (files.*read)(checkout.own(name)); };
    return parse_index(beside("index").value_or(""), beside).value_or(Index()).rows;
  };
  std::vector<IndexRow> rows;
  std::ranges::set_symmetric_difference(rows_of(&MountedGitFiles::in_view), rows_of(&MountedGitFiles::in_workspace),
                                        std::back_inserter(rows));
  return rows;
}

std::optional<std::string> top_of(const layer::Snapshot& snapshot, const CheckoutPaths& paths) {
  for (const Checkout& checkout : checkouts_of(snapshot, paths.repository)) {
    if (checkout.name == relative_to(paths.directory, paths.repository)) return checkout.top;
  }
  return std::nullopt;
}

bool is_changed(const layer::Snapshot& snapshot, const std::string& path) {
  const layer::Record* record = snapshot.state().find(path);
  const layer::Base* base = snapshot.state().claim(path);
  if (record == nullptr) return base != nullptr && snapshot.workspace().stat(path);
  const auto present = snapshot.workspace().stat(path);
  return !record->is_directory() && (!present || !equals_workspace(snapshot, *record, path, *present));
}

}  // namespace

bool ContestedFile::is_as_found(const MountedGitFiles& files) const {
  return files.record(path) == record && files.base(path).has_value() == is_claimed &&
         files.workspace().stat(path) == present;
}

std::optional<ContestedFile> find_contested_file(const MountedGitFiles& files, const CheckoutPaths& checkout) {
  const std::vector<IndexRow> rows = differing_rows(files, checkout);
  if (rows.empty()) return std::nullopt;
  const layer::Snapshot work_tree(files.stage());
  const bool is_one_volume = files.volume() == work_tree.volume();
  const auto top =
      is_one_volume ? top_of(work_tree, checkout) : top_of(layer::Snapshot(files.stage(), files.volume()), checkout);
  if (!top) return std::nullopt;
  for (const IndexRow& row : rows) {
    const std::string path = join(*top, row.path);
    if (!is_changed(work_tree, path)) continue;
    if (!is_one_volume) return ContestedFile{path};
    return ContestedFile{path, files.record(path), files.base(path).has_value(), files.workspace().stat(path)};
  }
  return std::nullopt;
}

}  // namespace stage::stager

#include "stager/changes/index_flags.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "stager/git/config.h"

namespace stage::stager {
namespace {

bool is_assumed_unchanged(const IndexRow& row) {
  return (row.flags & 0x8000) != 0;
}

// Whether core.sparseCheckout is set. The checkout's config.worktree overrides the repository's config.
bool is_sparse(const SideFiles& files, const std::string& directory, const Checkout& checkout) {
  bool sparse = false;
  for (const std::string& name : {std::string("config"), join(checkout.name, "config.worktree")}) {
    for (const ConfigEntry& entry : parse_config(files.text(join(directory, name)))) {
      if (entry.key == "core.sparsecheckout") sparse = is_true(entry.value);
    }
  }
  return sparse;
}

}  // namespace

std::vector<std::string> changed_index_flags(const layer::Snapshot& snapshot, const std::string& directory,
                                             const Checkout& checkout) {
  const GitFile file(snapshot, join(directory, join(checkout.name, "index")));
  const auto base = file.in_base();
  const auto before = parse_index(file, base ? base : file.in_workspace());
  const auto after = parse_index(file, file.in_stage());
  if (!before || !after) return {};
  const bool was_sparse = is_sparse({snapshot, GitSide::workspace}, directory, checkout);
  const bool sparse = is_sparse({snapshot, GitSide::stage}, directory, checkout);

  std::vector<std::string> phrases;
  const IndexRow absent;
  for (const IndexRow& row : after->rows) {
    const auto found = std::ranges::lower_bound(before->rows, row.path, {}, &IndexRow::path);
    const IndexRow& old = found != before->rows.end() && found->path == row.path ? *found : absent;
    const auto note = [&](std::string_view flag, bool is_set) {
      const std::string path = printable(join(checkout.top.value_or(checkout.location), row.path));
      phrases.push_back(is_set ? fmt::format("{} marked {}, so git will not see your edits to it", path, flag)
                               : fmt::format("{} no longer marked {}", path, flag));
    };
    if (row.is_left_out() != old.is_left_out() && !sparse && (row.is_left_out() || !was_sparse)) {
      note("skip-worktree", row.is_left_out());
    }
    if (is_assumed_unchanged(row) != is_assumed_unchanged(old)) note("assume-unchanged", is_assumed_unchanged(row));
  }
  return phrases;
}

}  // namespace stage::stager

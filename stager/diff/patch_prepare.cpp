// Chooses the deltas that go into a patch.

#include <string>
#include <unordered_set>

#include "base/path.h"
#include "stager/diff/patch.h"
#include "stager/diff/patch_text.h"
#include "stager/git/file_kinds.h"

namespace stage::stager {
namespace {

bool is_file_or_link(const std::optional<Side>& side) {
  return side && (S_ISREG(side->mode) || S_ISLNK(side->mode));
}

// False for a change that a patch cannot express, such as a new empty directory or `chmod g+w`.
bool is_expressible(const Delta& delta) {
  if (!is_file_or_link(delta.before) || !is_file_or_link(delta.after)) {
    return is_file_or_link(delta.before) || is_file_or_link(delta.after);
  }
  return git_mode(*delta.before) != git_mode(*delta.after) || !same_content(*delta.before, *delta.after);
}

}  // namespace

void keep_only_files(Delta& delta) {
  if (!is_file_or_link(delta.before)) delta.before.reset();
  if (!is_file_or_link(delta.after)) delta.after.reset();
}

Omissions prepare_patch(Deltas& deltas, bool keep_ignored) {
  std::unordered_set<std::string> parents;
  for (const Delta& delta : deltas) {
    if (!delta.path().empty()) parents.emplace(parent_of(delta.path()));
  }
  Omissions omissions;
  std::erase_if(deltas, [&](const Delta& delta) {
    // A directory that is added or deleted together with its contents is implied by them, so it is no omission.
    const bool one_sided = !delta.before || !delta.after;
    if (one_sided && (delta.after ? delta.after : delta.before)->is_directory() && parents.contains(delta.path()))
      return true;
    size_t* reason = is_in_git(delta.path())          ? &omissions.git
                     : delta.ignored && !keep_ignored ? &omissions.ignored
                     : !is_expressible(delta)         ? &omissions.inexpressible
                                                      : nullptr;
    if (reason != nullptr) ++*reason;
    return reason != nullptr;
  });
  for (Delta& delta : deltas) keep_only_files(delta);
  find_renames(deltas);
  return omissions;
}

void drop_white_space_changes(Deltas& prepared) {
  std::erase_if(prepared, [](const Delta& delta) {
    if (!delta.before || !delta.after || delta.is_rename() || is_large(delta)) return false;
    const auto texts = git_mode(*delta.before) == git_mode(*delta.after) ? read_texts(delta) : std::nullopt;
    return texts && !texts->binary && find_hunks(texts->before, texts->after, {.ignores_white_space = true}).empty();
  });
}

}  // namespace stage::stager

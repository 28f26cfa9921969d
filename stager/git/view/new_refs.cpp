#include "stager/git/view/new_refs.h"

#include <sstream>

#include "stager/git/reftable.h"
#include "stager/git/view/moment.h"

namespace stage::stager {
namespace {

// True for the refs that are copied. refs/stash is not, since it is useless without its reflog.
bool is_shown(std::string_view name) {
  return name.starts_with("refs/heads/") || name.starts_with("refs/tags/") || name.starts_with("refs/remotes/");
}

// True if the table has this ref, or one that git does not allow beside it, as refs/heads/a is beside refs/heads/a/b.
bool is_in_the_way(const Reftable& stack, const std::string& name) {
  const auto inner = stack.refs.lower_bound(name + "/");
  if (inner != stack.refs.end() && inner->first.starts_with(name + "/")) return true;
  for (std::string_view above = name; !above.empty(); above = parent_of(above)) {
    if (stack.refs.contains(above)) return true;
  }
  return false;
}

}  // namespace

bool show_users_new_refs(MountedGitFiles& files, const std::string& repository) {
  const std::string stack = join(repository, "reftable");
  const std::string list = join(stack, "tables.list");
  const auto base = files.record(list) && files.is_outdated(list) ? files.base(list) : std::nullopt;
  const auto old_list = base ? files.in_base(list) : std::nullopt;
  const auto staged_list = old_list ? files.in_view(list) : std::nullopt;
  if (!staged_list) return false;
  const auto users = read_stack([&](std::string_view name) { return files.in_workspace(join(stack, name)); });
  const auto shown = read_stack([&](std::string_view name) { return files.in_view(join(stack, name)); });
  if (!users || !shown || users->hash_size != shown->hash_size) return false;

  uint64_t shared_index = 0;
  std::istringstream old_names(*old_list);
  for (std::string name; std::getline(old_names, name);) shared_index = last_index_in_name(name);
  const auto head = shown->refs.find("HEAD");
  Reftable table{shown->hash_size, kUsersRefIndex, kUsersRefIndex};
  for (const auto& [name, ref] : users->refs) {
    if (!ref.value || ref.index <= shared_index || !is_shown(name) || is_in_the_way(*shown, name)) continue;
    // If the view's HEAD is on an unborn branch of this name, that branch must stay unborn.
    if (head != shown->refs.end() && head->second.value == "ref: " + name) continue;
    table.refs[name] = {kUsersRefIndex, ref.value, ref.peeled};
  }
  if (table.refs.empty()) return false;
  const std::string name = reftable_name(table);
  files.holder().hold({made_up_file(files.workspace(), join(stack, name), write_reftable(table)).copy(),
                       {list, base->version, name + "\n" + *staged_list, old_list}},
                      {});
  return true;
}

}  // namespace stage::stager

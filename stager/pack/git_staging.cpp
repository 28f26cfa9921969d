#include "stager/pack/git_staging.h"

#include <dirent.h>
#include <fmt/core.h>

#include "data/pinned_base.h"
#include "data/whole_content.h"
#include "stager/git/queries.h"
#include "stager/git/refs.h"

namespace stage::pack {
namespace {

using stager::Git;
using stager::GitSide;

using Digests = std::map<std::string, Digest>;

void add_digests(const std::string& top, const std::string& directory, Digests& digests) {
  for (const DirectoryEntry& entry : list_directory(join(top, directory))) {
    const std::string name = join(directory, entry.name);
    struct stat status {};
    check(lstat(join(top, name).c_str(), &status), "examine", name);
    if (S_ISDIR(status.st_mode)) add_digests(top, name, digests);
    if (S_ISREG(status.st_mode)) digests[name] = digest_of(read_file_if_present(join(top, name)).value_or(""));
  }
}

Digests digests_of(const std::string& top) {
  Digests digests;
  add_digests(top, "", digests);
  return digests;
}

void run(const Git& git, Git::Arguments arguments, std::string_view input = {}) {
  arguments.insert(arguments.begin(),
                   {"-c", "core.logAllRefUpdates=true", "-c", "user.name=stage", "-c", "user.email="});
  const stager::GitResult result = git.try_run(arguments, input);
  if (result.status != 0) refuse(fmt::format("has refs that git refuses: {}", result.reason()));
}

}  // namespace

GitStaging::GitStaging(layer::PinnedRepository repository, const layer::Snapshot& base, const GitImport& objects,
                       layer::Area& area)
    : pinned_(std::move(repository)), repository_(base, pinned_.directory), objects_(objects), area_(area) {}

GitStaging::Files GitStaging::files_for(const GitState& state) {
  const stager::RefMap& refs = repository_.refs(GitSide::workspace);
  const auto head = refs.find(join(pinned_.checkout, "HEAD"));
  const GitState untouched{head != refs.end() ? stager::branch_in(head->second) : "", pinned_.commit};
  if (state == untouched) return {};

  if (object_files_.empty() && !objects_.files().empty()) repository_.borrow_objects(objects_.directory());
  Files files;
  add_objects(files);
  const stager::Repository::Copy copy = repository_.writable_copy(GitSide::workspace, pinned_.checkout);
  Digests before = digests_of(copy.path);
  set_refs(copy.git, state);
  set_index(copy.git, state);
  for (const auto& [name, digest] : digests_of(copy.path)) {
    const auto old = before.extract(name);
    if (old.empty() || old.mapped() != digest)
      files[join(pinned_.directory, name)] = area_.pack(read_file_if_present(join(copy.path, name)).value_or(""));
  }
  for (const auto& [name, digest] : before) files[join(pinned_.directory, name)] = std::nullopt;
  remove_tree(copy.path);
  return files;
}

void GitStaging::add_objects(Files& files) {
  for (const std::string& name : objects_.files()) {
    const auto [stored, is_new] = object_files_.try_emplace(join(pinned_.directory, name));
    if (repository_.snapshot().workspace().stat(stored->first)) continue;
    if (is_new)
      stored->second = area_.store(layer::whole_content(open_at(AT_FDCWD, join(objects_.directory(), name), O_RDONLY)));
    files.insert(*stored);
  }
}

void GitStaging::set_refs(const Git& git, const GitState& state) {
  const std::string reason = "stage: unpacked";
  std::map<std::string, std::string> refs = state.refs;
  if (!state.branch.empty()) refs[state.branch] = state.head;
  std::string updates;
  for (const auto& [name, id] : refs) {
    if (objects_.is_in_the_way(name)) {
      refused_refs_.insert(name);
    } else if (!id.empty()) {
      updates += fmt::format("update {}{}{}{}{}", name, '\0', id, '\0', '\0');
    }
  }
  if (!state.branch.empty() && !refused_refs_.contains(state.branch)) {
    run(git, {"symbolic-ref", "-m", reason, "HEAD", state.branch});
  } else if (!state.head.empty()) {
    run(git, {"update-ref", "-m", reason, "--no-deref", "HEAD", state.head});
  }
  run(git, {"update-ref", "-m", reason, "-z", "--stdin"}, updates);
  for (const std::string& id : state.stashes) {
    constexpr size_t kLongestSubject = 1000;
    const std::string subject = git.line({"log", "-1", "--format=%s", id}).substr(0, kLongestSubject);
    run(git, {"update-ref", "--create-reflog", "-m", subject.empty() ? reason : subject, "refs/stash", id});
  }
}

// Only the entries that differ are written. The others keep their stat data, so git need not read those files again.
void GitStaging::set_index(const Git& git, const GitState& state) const {
  const auto id = [](const std::string& text) { return text.empty() ? std::nullopt : std::optional(text); };
  stager::IndexEntries edits;
  if (repository_.snapshot().workspace().pinned()->info().kind == layer::BaseKind::snapshot) {
    git.run({"read-tree", id(state.head).value_or("--empty")});
  } else if (state.head != pinned_.commit) {
    for (const stager::PathChange& change : paths_between(git, id(pinned_.commit), id(state.head)))
      edits[change.path] = {change.new_mode, change.new_id};
  }
  if (!edits.empty()) update_index(git, edits);
  edits.clear();
  for (const auto& [path, entry] : state.index) edits[path] = {entry.mode, entry.id};
  if (!edits.empty()) update_index(git, edits);
}

}  // namespace stage::pack

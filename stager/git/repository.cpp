#include "stager/git/repository.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/temporary_directory.h"
#include "base/text.h"
#include "stager/git/config.h"
#include "stager/git/conventions.h"
#include "stager/git/layout.h"
#include "stager/git/lost_objects.h"

namespace stage::stager {
namespace {

constexpr int kDeepestSymbolicRef = 5;

// The workspace's config decides the hash function. The staged config is read only for a repository that the stage has
// made.
bool uses_sha256(const Repository& repository) {
  const std::string path = join(repository.directory(), "config");
  const layer::Record* staged = repository.snapshot().state().find(repository.directory());
  const bool is_new = !repository.exists(GitSide::workspace) || (staged != nullptr && !staged->borrows());
  const SideFiles files(repository.snapshot(),
                        is_new && repository.exists(GitSide::stage) ? GitSide::stage : GitSide::workspace);
  return value_in_config(files.text(path), "extensions.objectformat") == "sha256";
}

// Turns a directory of refs into a repository, by adding `config`, `objects` and `shallow`.
void complete(const Repository& repository, const std::string& path, bool uses_reftable) {
  std::string config = "[core]\nrepositoryformatversion = 1\nbare = true\n[extensions]\n";
  if (uses_sha256(repository)) config += "objectformat = sha256\n";
  if (uses_reftable) config += "refstorage = reftable\n";
  write_new_file(join(path, "config"), config);
  check(symlink("../objects", join(path, "objects").c_str()), "create", join(path, "objects"));

  const layer::Snapshot& snapshot = repository.snapshot();
  std::string shallow =
      lost_boundaries(snapshot.stage(), snapshot.volume(), snapshot.workspace(), repository.directory());
  for (const GitSide side : {GitSide::workspace, GitSide::stage}) {
    shallow += SideFiles(repository.snapshot(), side).text(join(repository.directory(), "shallow"));
  }
  if (!shallow.empty()) write_new_file(join(path, "shallow"), shallow);
}

std::string line_without_end(std::string_view text) {
  return std::string(text.substr(0, text.find_first_of("\r\n")));
}

std::optional<std::string> ask_for_head(const Git& git) {
  const GitResult branch = git.try_run({"symbolic-ref", "--quiet", "--no-recurse", "HEAD"});
  if (branch.status == 0) return std::string(kSymbolic) + line_without_end(branch.output);
  const GitResult commit = git.try_run({"rev-parse", "--quiet", "--verify", "HEAD"});
  return commit.status == 0 ? std::optional(line_without_end(commit.output)) : std::nullopt;
}

}  // namespace

std::optional<std::string> resolve_ref(const RefMap& refs, std::string_view name) {
  for (int depth = 0; depth <= kDeepestSymbolicRef; ++depth) {
    const auto found = refs.find(name);
    if (found == refs.end()) break;
    if (!found->second.starts_with(kSymbolic)) return found->second;
    name = std::string_view(found->second).substr(kSymbolic.size());
  }
  return std::nullopt;
}

Repository::Repository(const layer::Snapshot& snapshot, std::string directory)
    : snapshot_(snapshot), directory_(std::move(directory)) {}

Repository::~Repository() = default;

bool Repository::exists(GitSide side) const {
  return SideFiles(snapshot_, side).has(join(directory_, "HEAD"));
}

bool Repository::uses_reftable(GitSide side) const {
  return SideFiles(snapshot_, side).has(join(directory_, "reftable/tables.list"));
}

bool Repository::is_partial_clone() const {
  const SideFiles files(snapshot_, exists(GitSide::workspace) ? GitSide::workspace : GitSide::stage);
  return std::ranges::any_of(parse_config(files.text(join(directory_, "config"))), [](const ConfigEntry& entry) {
    return entry.key == "extensions.partialclone" || (entry.key.ends_with(".promisor") && is_true(entry.value));
  });
}

std::vector<std::string> Repository::checkouts(GitSide side) const {
  if (!exists(side)) return {};
  const SideFiles files(snapshot_, side);
  std::vector<std::string> found{""};
  for (const std::string& name : files.list(join(directory_, "worktrees"))) {
    std::string checkout = join("worktrees", name);
    if (files.has(join(join(directory_, checkout), "HEAD"))) found.push_back(std::move(checkout));
  }
  return found;
}

const std::string& Repository::scratch() {
  if (!scratch_) {
    auto made = std::make_unique<TemporaryDirectory>();
    lay_out_objects(snapshot_, directory_, join(made->path(), "objects"));
    const std::string bare = join(made->path(), "bare");
    make_directories(join(bare, "refs"));
    write_new_file(join(bare, "HEAD"), "ref: refs/heads/none\n");
    complete(*this, bare, false);
    root_ = real_path(made->path()).value_or(made->path());
    scratch_ = std::move(made);
  }
  return root_;
}

std::string Repository::lay_out(GitSide side, bool is_writable) {
  std::string path = join(scratch(), std::to_string(++layouts_));
  auto lost = lay_out_side(snapshot_, directory_, side, path, is_writable ? Sharing::copies : Sharing::symlinks);
  if (side == GitSide::base) unknown_in_base_ = std::move(lost);
  complete(*this, path, uses_reftable(side));
  return path;
}

const std::string& Repository::laid_out(GitSide side) {
  if (!sides_.contains(side)) sides_.emplace(side, lay_out(side, false));
  return sides_.at(side);
}

Git Repository::git(GitSide side, const std::string& checkout) {
  return Git::in_scratch(join(laid_out(side), checkout));
}

Git Repository::objects() {
  return Git::in_scratch(join(scratch(), "bare"));
}

void Repository::borrow_objects(const std::string& git_directory) {
  const auto append = [&](const char* name, const std::string& lines) {
    const std::string path = join(scratch(), name);
    if (!lines.empty()) replace_file(path, read_file_if_present(path).value_or("") + lines, false);
  };
  append("objects/info/alternates", alternate_line(join(git_directory, "objects")));
  append("bare/shallow", read_file_if_present(join(git_directory, "shallow")).value_or(""));
}

Repository::Copy Repository::writable_copy(GitSide side, const std::string& checkout) {
  const std::string path = lay_out(side, true);
  return {path, Git::in_scratch(join(path, checkout))};
}

const RefMap& Repository::refs(GitSide side) {
  if (const auto known = refs_.find(side); known != refs_.end()) return known->second;
  RefMap found;
  const std::string listed = exists(side) ? git(side).run({"for-each-ref",
                                                           "--format=%(refname) %(if)%(symref)%(then)ref: %(symref)"
                                                           "%(else)%(objectname)%(end)"})
                                          : "";
  for (const std::string_view line : split(listed)) {
    found.emplace(line.substr(0, line.find(' ')), line.substr(line.find(' ') + 1));
  }
  for (const std::string& checkout : checkouts(side)) {
    const std::string name = join(checkout, "HEAD");
    if (side == GitSide::base && unknown_in_base_.contains(name)) continue;
    const auto head =
        uses_reftable(side) ? ask_for_head(git(side, checkout)) : read_file_if_present(join(laid_out(side), name));
    if (head) found.emplace(name, line_without_end(*head));
  }
  return refs_.emplace(side, std::move(found)).first->second;
}

const std::set<std::string>& Repository::unknown_in_base() {
  if (exists(GitSide::base)) laid_out(GitSide::base);
  return unknown_in_base_;
}

bool Repository::can_read_base() {
  return std::ranges::none_of(unknown_in_base(), [](const std::string& name) {
    return name_of(parent_of(name)) == "reftable" && !name.starts_with("refs/") && !name.starts_with("logs/");
  });
}

}  // namespace stage::stager

#include "stager/pack/git_import.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "stager/git/binary.h"
#include "stager/git/layout.h"
#include "stager/git/queries.h"
#include "stager/git/work_trees.h"

namespace stage::pack {
namespace {

using stager::Git;
using stager::id_lines;
using stager::ObjectIds;

constexpr std::string_view kIncoming = "objects/pack/incoming";
constexpr size_t kDeepestTree = 500;
constexpr size_t kMostStashes = 1000;

[[noreturn]] void refuse_objects(const std::string& reason) {
  refuse(fmt::format("has commits that git finds unsound: {}", reason), "do not use it");
}

void for_each_state(const Bases& bases, const std::function<void(const GitState&)>& visit) {
  for (const Base& base : bases) {
    for (const View& view : base.views) {
      if (view.git) visit(*view.git);
    }
  }
}

// Returns the commits and tags that the views name, leaving out the blobs of their indexes.
ObjectIds history_tips(const Bases& bases) {
  std::set<std::string> tips;
  for_each_state(bases, [&](GitState state) {
    state.index.clear();
    for (std::string& id : state.tips()) tips.insert(std::move(id));
  });
  return {tips.begin(), tips.end()};
}

// Calls `visit` with the position and the bytes of each of `ids`, which must exist.
void for_each_object(const Git& git, const ObjectIds& ids, const std::function<void(size_t, std::string_view)>& visit) {
  const std::string output = ids.empty() ? "" : git.run({"cat-file", "--batch=%(objectsize)"}, id_lines(ids));
  for (size_t at = 0, number = 0; at < output.size(); ++number) {
    const size_t start = output.find('\n', at) + 1;
    const std::string size = output.substr(at, start - at - 1);
    if (size.find_first_not_of("0123456789") != std::string::npos) refuse_objects(size);
    at = start + std::stoull(size) + 1;
    visit(number, std::string_view(output).substr(start, at - 1 - start));
  }
}

// Counts the paths in trees without expanding them. This finds a "git bomb": trees that each name the next many times
// make billions of paths from a few hundred bytes.
class TreeSizes {
 public:
  TreeSizes(const Git& git, ObjectIds level) {
    for (size_t depth = 0; !level.empty(); ++depth) {
      if (depth > kDeepestTree) refuse_depth();
      std::set<std::string> next;
      for_each_object(git, level, [&](size_t number, std::string_view bytes) { add(level[number], bytes, next); });
      std::erase_if(next, [&](const std::string& id) { return trees_.contains(id); });
      level.assign(next.begin(), next.end());
    }
  }

  uint64_t paths_in(const std::string& id, size_t depth = 0) {
    constexpr uint64_t kEnough = uint64_t{1} << 60;
    Tree& tree = trees_[id];
    if (depth + tree.height > kDeepestTree) refuse_depth();
    for (const std::string& inner : std::exchange(tree.subtrees, {})) {
      tree.paths = std::min(tree.paths + paths_in(inner, depth + 1), kEnough);
      tree.height = std::max(tree.height, trees_[inner].height + 1);
    }
    return tree.paths;
  }

 private:
  struct Tree {
    uint64_t paths = 0;
    size_t height = 0;
    ObjectIds subtrees;  // the subtrees that `paths` does not include yet
  };

  [[noreturn]] static void refuse_depth() {
    refuse(fmt::format("has a commit with directories more than {} deep", kDeepestTree), "do not use it");
  }

  void add(const std::string& id, std::string_view bytes, std::set<std::string>& next) {
    Tree& tree = trees_[id] = {};
    for (stager::BinaryReader in(bytes); !in.rest().empty(); ++tree.paths) {
      const bool is_tree = in.take_until(' ').ends_with("40000");
      in.take_until('\0');
      std::string inner = in.id(id.size() / 2);
      if (is_tree) next.insert(tree.subtrees.emplace_back(std::move(inner)));
    }
  }

  std::map<std::string, Tree> trees_;
};

void require_tree_sizes(const Git& git, const ObjectIds& base, const ObjectIds& commits, const Limits& limits) {
  if (commits.empty()) return;
  const std::string listed = git.run({"rev-list", "--no-walk=unsorted", "--no-commit-header", "--format=%T", "--stdin"},
                                     id_lines(base) + id_lines(commits));
  const std::vector<std::string_view> lines = split(listed);
  const std::set<std::string> roots(lines.begin(), lines.end());
  TreeSizes sizes(git, {roots.begin(), roots.end()});
  const uint64_t known = base.empty() ? 0 : sizes.paths_in(std::string(lines.front()));
  for (const std::string& root : roots)
    require_count(std::max(sizes.paths_in(root), known) - known, "paths in a commit", limits);
}

}  // namespace

GitImport::GitImport(const store::Stage& stage, Contents& contents, const layer::SharedFd& spool, const Limits& limits,
                     bool allows_outside_links)
    : directory_(resolve_what_exists(scratch_.path())), git_(Git::in_scratch(directory_)) {
  const std::string commit = contents.bases.back().commit;
  const auto has_commit = [](const Base& base) { return !base.commit.empty(); };
  bool needs_git = std::any_of(contents.bases.begin(), contents.bases.end(), has_commit);
  for_each_state(contents.bases, [&](const GitState& state) { needs_git = needs_git || !state.tips().empty(); });
  if (!needs_git) return;
  const auto common = stager::common_git_directory(stage.workspace());
  if (!common) {
    refuse(fmt::format("was made in a git repository{}, and {} is not the top of one",
                       commit.empty() ? "" : " at commit " + commit, printable(stage.workspace())),
           "unpack it in a clone of that repository, or name one with -C DIR");
  }
  const Git real = Git::in_work_tree(stage.workspace());
  if ((real.line({"rev-parse", "--show-object-format"}) == "sha256") != contents.header.uses_sha256)
    refuse("was made in a repository with another kind of object ids", "unpack it in a clone of that repository");
  make_repository(*common, contents.header.uses_sha256);
  require_bases(real, contents);
  const std::string names = real.run({"for-each-ref", "--format=%(refname)", "refs/heads", "refs/tags"});
  for (const std::string_view name : split(names)) users_refs_.emplace_back(name);
  std::sort(users_refs_.begin(), users_refs_.end());

  if (contents.git_objects) index(spool, *contents.git_objects);
  require_types(contents.bases);
  const ObjectIds base = commit.empty() ? ObjectIds() : ObjectIds{commit};
  const std::string range = id_lines(history_tips(contents.bases)) + id_lines(base, "^");
  const stager::GitResult walked = git_.try_run({"rev-list", "--stdin"}, range);
  if (walked.status != 0) refuse_objects(walked.reason());
  const std::vector<std::string_view> lines = split(walked.output);
  const ObjectIds commits(lines.begin(), lines.end());
  repack(contents.bases, base);
  require_tree_sizes(git_, base, commits, limits);
  if (!allows_outside_links) require_inner_links(contents.bases, commits);

  std::string head;
  for_each_state(contents.bases, [&](const GitState& state) { head = state.head; });
  if (!head.empty()) commits_ = stager::commits_between(git_, base, {head}).size();
}

void GitImport::make_repository(const std::string& common, bool uses_sha256) {
  const auto write = [&](const char* name, const std::string& text) {
    stager::write_new_file(join(directory_, name), text);
  };
  for (const char* name : {"refs", "objects/info", "objects/pack"}) make_directories(join(directory_, name));
  write("HEAD", "ref: refs/heads/none\n");
  write("config", fmt::format("[core]\nrepositoryformatversion = 1\nbare = true\n[extensions]\nobjectformat = {}\n",
                              uses_sha256 ? "sha256" : "sha1"));
  write("objects/info/alternates", stager::alternate_line(join(common, "objects")));
  if (const std::string shallow = read_file_or_empty(join(common, "shallow")); !shallow.empty())
    write("shallow", shallow);
}

// Checks that the receiver has the base commits. This runs before the pack's objects are added, so that the pack cannot
// supply a base itself.
void GitImport::require_bases(const Git& real, Contents& contents) const {
  const auto is_missing = [&](const Base& base) {
    return !base.commit.empty() && git_.try_line({"cat-file", "-t", base.commit}) != "commit";
  };
  if (is_missing(contents.bases.back())) {
    const std::string& commit = contents.bases.back().commit;
    const std::string listed = real.run({"remote"});
    const std::vector<std::string_view> remotes = split(listed);
    const bool has_origin = std::count(remotes.begin(), remotes.end(), "origin") > 0;
    const std::string remote = has_origin ? "origin" : remotes.empty() ? "REPOSITORY" : shell_quoted(remotes.front());
    refuse(fmt::format("is based on commit {}, which this repository lacks", commit),
           fmt::format("fetch it, then unpack again: git fetch {} {}", remote, commit));
  }
  std::erase_if(contents.bases, [&](const Base& base) {
    if (!is_missing(base)) return false;
    contents.notes.left_out.push_back({count_of(base.views.size(), "earlier checkpoint"),
                                       fmt::format("this repository lacks their base, commit {}", base.commit)});
    return true;
  });
  for (const Base& base : contents.bases) {
    if (!base.branch.empty() && git_.try_run({"check-ref-format", base.branch}).status != 0)
      refuse(fmt::format("has a branch whose name git refuses: {}", printable(base.branch)));
  }
}

// Runs index-pack, which hashes and checks each object, and compares any that the receiver has already.
void GitImport::index(const layer::SharedFd& spool, const Span& span) const {
  const std::string path = join(directory_, std::string(kIncoming) + ".pack");
  copy_bytes(spool->get(), span.offset, span.size, open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL).get());
  const stager::GitResult indexed = git_.try_run({"index-pack", "--fsck-objects", path});
  if (indexed.status != 0) refuse_objects(indexed.reason());
}

// Makes a new packfile of just the objects that the views reach. That also proves that none is missing.
void GitImport::repack(const Bases& bases, const ObjectIds& base) {
  std::set<std::string> tips;
  for_each_state(bases, [&](const GitState& state) {
    for (std::string& id : state.tips()) tips.insert(std::move(id));
  });
  for (const std::string& id : base) tips.erase(id);
  if (tips.empty()) return;
  const std::string range = id_lines({tips.begin(), tips.end()}) + id_lines(base, "^");
  const stager::GitResult packed = git_.try_run(
      {"pack-objects", "-q", "--revs", "--delta-base-offset", "--window=0", join(directory_, "objects/pack/pack")},
      range);
  if (packed.status != 0) refuse_objects(packed.reason());
  for (const char* ending : {".pack", ".idx"})
    files_.push_back(fmt::format("objects/pack/pack-{}{}", split(packed.output).at(0), ending));
}

void GitImport::require_types(const Bases& bases) const {
  std::set<std::string> questions;
  for_each_state(bases, [&](const GitState& state) {
    if (state.stashes.size() > kMostStashes) refuse(fmt::format("has more than {} stashes", kMostStashes));
    for (const std::string& id : state.stashes) questions.insert(id + " commit");
    if (!state.head.empty()) questions.insert(state.head + " commit");
    for (const auto& [name, id] : state.refs)
      questions.insert(id + (name.starts_with("refs/tags/") ? "^{}" : "") + " commit");
    for (const auto& [path, entry] : state.index) {
      if (S_ISREG(entry.mode) || S_ISLNK(entry.mode)) questions.insert(entry.id + " blob");
    }
  });
  std::string input;
  for (const std::string& question : questions) input += question + "\n";
  const std::string answers = git_.run({"cat-file", "--batch-check=%(objecttype) %(rest)"}, input);
  auto question = questions.begin();
  for (const std::string_view answer : split(answers)) {
    if (answer != "commit commit" && answer != "blob blob")
      refuse(fmt::format("names a git object that is missing, or of another kind: {}", *question));
    ++question;
  }
}

void GitImport::require_inner_links(const Bases& bases, const ObjectIds& ids) const {
  std::vector<stager::Commit> commits;
  for (const std::string& id : ids) commits.push_back({id});
  stager::read_paths(git_, commits);
  std::set<std::pair<std::string, std::string>> links;  // the blob id and the path of each symlink
  for (const stager::Commit& commit : commits) {
    for (const stager::PathChange& change : commit.paths) {
      if (S_ISLNK(change.new_mode)) links.emplace(change.new_id, change.path);
    }
  }
  for_each_state(bases, [&](const GitState& state) {
    for (const auto& [path, entry] : state.index) {
      if (S_ISLNK(entry.mode)) links.emplace(entry.id, path);
    }
  });
  std::map<std::string, std::string> targets;
  ObjectIds blobs;
  for (const auto& [blob, path] : links) {
    if (targets.try_emplace(blob).second) blobs.push_back(blob);
  }
  for_each_object(git_, blobs, [&](size_t number, std::string_view bytes) {
    targets[blobs[number]] = bytes.substr(0, std::min(bytes.find('\0'), kLongestPath));
  });
  for (const auto& [blob, path] : links) {
    if (leads_out(path, targets[blob])) refuse_link(path, targets[blob]);
  }
}

bool GitImport::is_in_the_way(const std::string& name) const {
  for (std::string_view above = parent_of(name); !above.empty(); above = parent_of(above)) {
    if (std::binary_search(users_refs_.begin(), users_refs_.end(), above)) return true;
  }
  const auto inner = std::lower_bound(users_refs_.begin(), users_refs_.end(), name + "/");
  return inner != users_refs_.end() && is_within(*inner, name);
}

}  // namespace stage::pack

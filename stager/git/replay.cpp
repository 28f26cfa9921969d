#include "stager/git/replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "stager/git/conventions.h"

namespace stage::stager {
namespace {

using Ids = std::vector<std::string>;

struct OldCommit : NewCommit {
  std::string id;
  std::string committer;
  bool is_upstream = false;  // `onto` has a commit with the same patch
};

void parse_commit(std::string_view bytes, OldCommit& commit) {
  const size_t end = std::min(bytes.find("\n\n"), bytes.size());
  commit.message = bytes.substr(std::min(end + 2, bytes.size()));
  for (const std::string_view line : split(bytes.substr(0, end))) {
    const std::string_view key = line.substr(0, line.find(' '));
    const std::string_view value = line.substr(std::min(key.size() + 1, line.size()));
    if (key == "tree" && commit.tree.empty()) commit.tree = value;
    if (key == "author") commit.author = value;
    if (key == "committer") commit.committer = value;
    if (key == "encoding") commit.encoding = value;
  }
}

class Replay {
 public:
  Replay(const Git& objects, const ReplayRequest& request)
      : request_(request), merger_(objects, request.work_tree), git_(merger_.git()) {}

  Replayed run() {
    const std::vector<OldCommit> commits = read_range();
    for (auto commit = commits.rbegin(); commit != commits.rend(); ++commit) {
      if (commit->parents.size() > 1 || merged_later_.contains(commit->id)) {
        merged_later_.insert(commit->parents.begin(), commit->parents.end());
      }
    }
    const bool stays = request_.onto.empty() || (is_ancestor(request_.onto, request_.tip) && is_whole(commits));
    for (const OldCommit& commit : commits) {
      const auto made = stays ? keep(commit) : commit.parents.size() > 1 ? redo_merge(commit) : pick(commit);
      if (!made) return std::move(result_);
      result_.rewritten[commit.id] = *made;
    }
    result_.tip = stays && commits.empty() ? request_.tip : standing_for(request_.tip);
    return std::move(result_);
  }

 private:
  // Reads the commits to replay, parents first.
  std::vector<OldCommit> read_range() const {
    Git::Arguments arguments{"rev-list", "--topo-order", "--reverse", "--parents", "--stdin"};
    std::string range = request_.tip + "\n";
    if (!request_.onto.empty()) {
      arguments.insert(arguments.end(), {"--cherry-mark", "--right-only"});
      range = request_.onto + "..." + range;
    }
    for (const std::string& id : request_.upstream) range += "^" + id + "\n";
    const std::string listed = git_.run(arguments, range);
    std::vector<OldCommit> commits;
    std::string ids;
    for (std::string_view line : split(listed)) {
      OldCommit& commit = commits.emplace_back();
      commit.is_upstream = line.starts_with('=');
      const std::vector<std::string_view> words = split(line.substr(line.find_first_not_of("=+>")), ' ');
      commit.id = words.at(0);
      commit.parents.assign(words.begin() + 1, words.end());
      ids += commit.id + "\n";
    }
    const std::string output = git_.run({"cat-file", "--batch=%(objectsize)"}, ids);
    std::string_view rest = output;
    for (OldCommit& commit : commits) {
      size_t size = 0;
      std::from_chars(rest.data(), rest.data() + rest.size(), size);
      rest.remove_prefix(rest.find('\n') + 1);
      parse_commit(rest.substr(0, size), commit);
      rest = rest.substr(size + 1);
    }
    return commits;
  }

  bool is_ancestor(const std::string& ancestor, const std::string& descendant) const {
    return git_.try_run({"merge-base", "--is-ancestor", ancestor, descendant}).status == 0;
  }

  // True if `commits` are all that lie between `onto` and the tip. That is false if `upstream` excludes some of them,
  // as when the base moves back to an older commit.
  bool is_whole(const std::vector<OldCommit>& commits) const {
    return first_line(git_.run({"rev-list", "--count", request_.tip, "^" + request_.onto})) ==
           std::to_string(commits.size());
  }

  const std::string& standing_for(const std::string& id) const {
    const auto found = result_.rewritten.find(id);
    return found != result_.rewritten.end() ? found->second : request_.onto;
  }

  // Returns a commit's tree, or the empty tree if `commit` is "".
  const std::string& tree_of(const std::string& commit) {
    std::string& tree = trees_[commit];
    if (tree.empty()) {
      tree =
          commit.empty() ? merger_.write_object("tree", "") : first_line(git_.run({"rev-parse", commit + "^{tree}"}));
    }
    return tree;
  }

  std::string keep(const OldCommit& commit) {
    Ids parents = commit.parents;
    for (std::string& parent : parents) {
      if (result_.rewritten.contains(parent)) parent = standing_for(parent);
    }
    return write(commit, commit.tree, parents);
  }

  std::string drop(const std::string& parent) {
    ++result_.dropped;
    return parent;
  }

  // True if `onto` has a copy of this empty commit. All empty commits have the same patch, so they are compared by
  // author, time and subject.
  bool is_empty_commit_upstream(const OldCommit& commit) const {
    const std::string format = "--format=%an %at %s";
    const std::string own = git_.run({"rev-list", "--no-commit-header", "-1", format, commit.id});
    const std::string all = git_.run({"rev-list", "--no-commit-header", format, request_.onto, "^" + request_.tip});
    return ("\n" + all).find("\n" + own) != std::string::npos;
  }

  std::optional<std::string> pick(const OldCommit& commit) {
    const std::string old_parent = commit.parents.empty() ? "" : commit.parents[0];
    const std::string parent = standing_for(old_parent);
    const bool was_empty = tree_of(old_parent) == commit.tree;
    if (commit.is_upstream && (!was_empty || is_empty_commit_upstream(commit))) return drop(parent);
    const auto tree = merge(commit, tree_of(old_parent), tree_of(parent));
    if (!tree) return std::nullopt;
    return *tree == tree_of(parent) && !was_empty ? drop(parent) : write(commit, *tree, {parent});
  }

  // Replays a merge commit. Its new tree is `onto` plus all that the merge had gained over upstream, so conflicts that
  // its author resolved stay resolved.
  std::optional<std::string> redo_merge(const OldCommit& commit) {
    Git::Arguments arguments{"merge-base", commit.id, request_.onto};
    arguments.insert(arguments.end(), request_.upstream.begin(), request_.upstream.end());
    const auto tree = merge(commit, tree_of(first_line(git_.try_run(arguments).output)), tree_of(request_.onto));
    if (!tree) return std::nullopt;
    Ids parents;
    for (const std::string& old : commit.parents) {
      const std::string& parent = standing_for(old);
      if (parent != request_.onto && std::ranges::count(parents, parent) == 0) parents.push_back(parent);
    }
    // After `git merge --no-ff topic` on a commit of upstream, the first parent is outside the range. It stays a merge,
    // of `onto` and the topic.
    const bool joins_topic = !parents.empty() && !result_.rewritten.contains(commit.parents[0]);
    if (parents.empty() || joins_topic) parents.insert(parents.begin(), request_.onto);
    return parents.size() == 1 && *tree == tree_of(parents[0]) ? drop(parents[0]) : write(commit, *tree, parents);
  }

  // Merges a commit's tree. Conflicts are ignored for an ancestor of a merge commit: redo_merge() computes that merge's
  // tree afresh, so they never reach the tip.
  std::optional<std::string> merge(const OldCommit& commit, const std::string& base, const std::string& ours) {
    if (merged_later_.contains(commit.id)) return merger_.merge(base, ours, commit.tree, Winner::theirs).tree;
    TreeMerge merged = merger_.merge(base, ours, commit.tree, request_.winner);
    if (merged.conflicts.empty()) return merged.tree;
    result_.conflicts.push_back({commit.id, first_line(commit.message), std::move(merged.conflicts)});
    return request_.stops_at_conflict ? std::nullopt : std::optional(merged.tree);
  }

  // Returns the user's identity, or the commit's old committer if git has no name configured.
  const std::string& committer(const OldCommit& commit) {
    if (!user_ && !request_.work_tree.empty()) {
      user_ = first_line(Git::in_work_tree(request_.work_tree).try_run({"var", "GIT_COMMITTER_IDENT"}).output);
    }
    return user_ && !user_->empty() ? *user_ : commit.committer;
  }

  std::string write(const OldCommit& old, const std::string& tree, const Ids& parents) {
    ++result_.kept;
    std::string id = old.id;
    if (request_.signs) {
      id = commit_as_user(request_.work_tree, merger_.objects_directory(),
                          {tree, parents, old.message, old.author, old.encoding}, true);
    } else if (tree != old.tree || parents != old.parents) {
      std::string text = "tree " + tree + "\n";
      for (const std::string& parent : parents) text += "parent " + parent + "\n";
      text += fmt::format("author {}\ncommitter {}\n", old.author, committer(old));
      if (!old.encoding.empty()) text += "encoding " + old.encoding + "\n";
      id = merger_.write_object("commit", text + "\n" + old.message);
    }
    trees_[old.id] = old.tree;
    trees_[id] = tree;
    return id;
  }

  const ReplayRequest& request_;
  TreeMerger merger_;
  const Git& git_;
  Replayed result_;
  std::map<std::string, std::string> trees_;
  std::set<std::string> merged_later_;
  std::optional<std::string> user_;
};

}  // namespace

Replayed replay(const Git& objects, const ReplayRequest& request) {
  return Replay(objects, request).run();
}

std::string commit_as_user(const std::string& work_tree, const std::string& objects_directory, const NewCommit& commit,
                           bool signs) {
  Git git = Git::in_work_tree(work_tree).with("GIT_OBJECT_DIRECTORY", objects_directory);
  const size_t open = commit.author.find('<');
  if (const size_t close = commit.author.find('>', open); close != std::string::npos) {
    git = git.with("GIT_AUTHOR_NAME", commit.author.substr(0, open))
              .with("GIT_AUTHOR_EMAIL", commit.author.substr(open + 1, close - open - 1))
              .with("GIT_AUTHOR_DATE", "@" + commit.author.substr(std::min(close + 2, commit.author.size())));
  }
  Git::Arguments arguments{"-c", "i18n.commitEncoding=" + (commit.encoding.empty() ? "UTF-8" : commit.encoding),
                           "commit-tree", signs ? "--gpg-sign" : "--no-gpg-sign", commit.tree};
  for (const std::string& parent : commit.parents) arguments.insert(arguments.end(), {"-p", parent});
  const GitResult result = git.try_run(arguments, commit.message);
  if (result.status == 0) return first_line(result.output);
  throw Error(fmt::format("git cannot {} the commit: {}", signs ? "sign" : "make", result.reason()),
              signs ? "see that `git commit -S` works in the workspace" : "set git's user.name and user.email");
}

}  // namespace stage::stager

#include "stager/git/queries.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "stager/git/conventions.h"

namespace stage::stager {
namespace {

// Without --ignore-submodules=none, a staged .gitmodules could hide a submodule's change.
const Git::Arguments kRawOptions{"-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none"};

const std::string& checked(const std::string& id) {
  if (!is_object_id(id)) throw Error("git cannot read the repository: a ref holds no object's id");
  return id;
}

uint32_t parse_mode(std::string_view text) {
  uint32_t mode = 0;
  std::from_chars(text.data(), text.data() + text.size(), mode, 8);
  return mode;
}

// Parses a header of git's raw diff: ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS". A merge has a colon, a mode and an id
// for each parent; we take the first parent's.
PathChange parse_raw(std::string_view header, std::string_view path) {
  const size_t parents = header.find_first_not_of(':');
  const std::vector<std::string_view> fields = split(header.substr(parents), ' ');
  PathChange change{std::string(path), parse_mode(fields.at(0)), parse_mode(fields.at(parents))};
  if (change.old_mode != 0) change.old_id = fields.at(parents + 1);
  if (change.new_mode != 0) change.new_id = fields.at(2 * parents + 1);
  return change;
}

std::vector<PathChange> run_raw_diff(const Git& git, const std::string& command, const Git::Arguments& rest) {
  Git::Arguments arguments{command};
  arguments.insert(arguments.end(), kRawOptions.begin(), kRawOptions.end());
  arguments.insert(arguments.end(), rest.begin(), rest.end());
  const std::string output = git.run(arguments);
  const std::vector<std::string_view> pieces = split(output, '\0');
  std::vector<PathChange> changes;
  for (size_t at = 0; at + 1 < pieces.size(); at += 2) changes.push_back(parse_raw(pieces[at], pieces[at + 1]));
  return changes;
}

std::string tree_or_empty(const Git& git, const std::optional<std::string>& commit) {
  return commit ? checked(*commit) : git.line({"hash-object", "-t", "tree", "--stdin"});
}

ObjectIds roots_of(Repository& repository, GitSide side) {
  ObjectIds roots = tips_of(repository.refs(side));
  for (std::string& stash : stashes_of(repository, side)) roots.push_back(std::move(stash));
  return roots;
}

}  // namespace

std::string id_lines(const ObjectIds& ids, std::string_view prefix) {
  std::string lines;
  for (const std::string& id : ids) lines.append(prefix).append(checked(id)).append("\n");
  return lines;
}

ObjectIds tips_of(const RefMap& refs) {
  std::set<std::string> tips;
  for (const auto& [name, value] : refs) {
    if (is_object_id(value)) tips.insert(value);
  }
  return {tips.begin(), tips.end()};
}

ObjectIds existing_objects(Repository& repository, const ObjectIds& ids) {
  return std::ranges::any_of(ids, is_object_id) ? existing_objects(repository.objects(), ids) : ObjectIds();
}

ObjectIds existing_objects(const Git& git, const ObjectIds& ids) {
  ObjectIds asked = ids;
  std::erase_if(asked, [](const std::string& id) { return !is_object_id(id); });
  if (asked.empty()) return {};
  const std::string output = git.run({"cat-file", "--batch-check=%(objectname)"}, id_lines(asked));
  ObjectIds found;
  for (const std::string_view line : split(output)) {
    if (is_object_id(line)) found.emplace_back(line);
  }
  return found;
}

ObjectIds peel(Repository& repository, const ObjectIds& ids) {
  if (ids.empty()) return {};
  std::string input;
  for (const std::string& id : ids) input += (is_object_id(id) ? id : "") + "^{}\n";
  const std::string output = repository.objects().run({"cat-file", "--batch-check=%(objectname)"}, input);
  ObjectIds peeled;
  for (const std::string_view line : split(output)) peeled.emplace_back(is_object_id(line) ? line : "");
  peeled.resize(ids.size());
  return peeled;
}

ObjectIds stashes_of(Repository& repository, GitSide side) {
  const auto newest = resolve_ref(repository.refs(side), "refs/stash");
  if (!newest) return {};
  const std::string output = repository.git(side).run({"rev-list", "--walk-reflogs", "refs/stash", "--"});
  ObjectIds stashes{*newest};
  for (const std::string_view line : split(output)) {
    if (line != *newest) stashes.emplace_back(line);
  }
  return stashes;
}

ObjectIds stashes_made_in_stage(Repository& repository) {
  ObjectIds stashes = stashes_of(repository, GitSide::stage);
  if (stashes.empty() || !repository.can_read_base()) return stashes;
  for (const std::string& old : stashes_of(repository, GitSide::base)) std::erase(stashes, old);
  return stashes;
}

std::vector<Commit> commits_between(Repository& repository, const ObjectIds& known, const ObjectIds& tips) {
  return tips.empty() ? std::vector<Commit>() : commits_between(repository.objects(), known, tips);
}

std::vector<Commit> commits_between(const Git& git, const ObjectIds& known, const ObjectIds& tips) {
  if (tips.empty()) return {};
  const std::string output =
      git.run({"rev-list", "--topo-order", "--encoding=UTF-8", "--format=%x00%H%x00%P%x00%an%x00%s%x00", "--stdin"},
              id_lines(tips) + id_lines(existing_objects(git, known), "^"));
  // Each commit gives five fields: the line "commit ID" that rev-list always prints, and the four that were asked for.
  const std::vector<std::string_view> fields = split(output, '\0');
  std::vector<Commit> commits;
  for (size_t at = 1; at + 3 < fields.size(); at += 5) {
    const std::vector<std::string_view> parents = split(fields[at + 1], ' ');
    commits.push_back({checked(std::string(fields[at])), ObjectIds(parents.begin(), parents.end()),
                       std::string(fields[at + 2]), std::string(fields[at + 3])});
  }
  return commits;
}

std::vector<Commit> commits_new_to_workspace(Repository& repository, const ObjectIds& tips) {
  if (tips.empty()) return {};
  return commits_between(repository, roots_of(repository, GitSide::workspace), tips);
}

std::vector<Commit> commits_only_in_stage(Repository& repository, const ObjectIds& tips) {
  if (tips.empty()) return {};
  ObjectIds known = roots_of(repository, GitSide::workspace);
  if (repository.can_read_base()) {
    for (std::string& root : roots_of(repository, GitSide::base)) known.push_back(std::move(root));
  }
  return commits_between(repository, known, tips);
}

void read_paths(Repository& repository, std::vector<Commit>& commits) {
  if (!commits.empty()) read_paths(repository.objects(), commits);
}

void read_paths(const Git& git, std::vector<Commit>& commits) {
  if (commits.empty()) return;
  std::string input;
  for (const Commit& commit : commits) input += checked(commit.id) + "\n";
  Git::Arguments arguments{"diff-tree", "--stdin", "--always", "--root", "-c"};
  arguments.insert(arguments.end(), kRawOptions.begin(), kRawOptions.end());
  const std::string output = git.run(arguments, input);

  const std::vector<std::string_view> pieces = split(output, '\0');
  std::unordered_map<std::string_view, std::vector<PathChange>> paths;
  std::string_view id;
  for (size_t at = 0; at < pieces.size(); ++at) {
    if (pieces[at].starts_with(':')) {
      paths[id].push_back(parse_raw(pieces[at], pieces.at(at + 1)));
      ++at;
    } else {
      id = pieces[at];
      paths[id].clear();
    }
  }
  for (Commit& commit : commits) {
    const auto found = paths.find(commit.id);
    if (found == paths.end()) throw Error(fmt::format("git cannot read what the commit {} changes", commit.id));
    commit.paths = found->second;
  }
}

std::vector<PathChange> paths_between(Repository& repository, const std::optional<std::string>& from,
                                      const std::optional<std::string>& to) {
  return from == to ? std::vector<PathChange>() : paths_between(repository.objects(), from, to);
}

std::vector<PathChange> paths_between(const Git& git, const std::optional<std::string>& from,
                                      const std::optional<std::string>& to) {
  if (from == to) return {};
  return run_raw_diff(git, "diff-tree", {tree_or_empty(git, from), tree_or_empty(git, to), "--"});
}

bool is_ancestor(Repository& repository, const std::string& ancestor, const std::string& descendant) {
  return is_object_id(ancestor) && is_object_id(descendant) && is_ancestor(repository.objects(), ancestor, descendant);
}

bool is_ancestor(const Git& git, const std::string& ancestor, const std::string& descendant) {
  return is_object_id(ancestor) && is_object_id(descendant) &&
         git.try_run({"merge-base", "--is-ancestor", ancestor, descendant}).status == 0;
}

std::optional<std::string> find_missing_object(Repository& repository, const ObjectIds& tips) {
  if (tips.empty()) return std::nullopt;
  Git::Arguments arguments{"rev-list", "--objects", "--quiet", "--stdin"};
  if (repository.is_partial_clone()) {
    // --exclude-promisor-objects also ignores a missing tip, so check the tips first.
    if (existing_objects(repository, tips).size() != tips.size()) return "a ref names an object that is missing";
    arguments.insert(arguments.begin(), {"-c", "remote.promised.promisor=true"});
    arguments.emplace_back("--exclude-promisor-objects");
  }
  const ObjectIds trusted = existing_objects(repository, tips_of(repository.refs(GitSide::workspace)));
  const GitResult result = repository.objects().try_run(arguments, id_lines(tips) + id_lines(trusted, "^"));
  return result.status == 0 ? std::nullopt : std::optional(result.reason());
}

IndexEntries read_index(Repository& repository, GitSide side, const std::string& checkout) {
  const std::string path = join(repository.directory(), join(checkout, "index"));
  if (!repository.exists(side) || !SideFiles(repository.snapshot(), side).has(path)) return {};
  return read_index(repository.git(side, checkout));
}

IndexEntries read_index(const Git& git) {
  const std::string output = git.run({"ls-files", "-t", "--stage", "-z"});
  IndexEntries entries;
  for (const std::string_view line : split(output, '\0')) {
    // Each line is "TAG MODE ID STAGE<tab>PATH".
    const size_t tab = line.find('\t');
    const std::vector<std::string_view> fields = split(line.substr(0, tab), ' ');
    entries.insert_or_assign(
        entries.end(), std::string(line.substr(tab + 1)),
        IndexEntry{parse_mode(fields.at(1)), std::string(fields.at(2)), fields.at(3) != "0", fields.at(0) == "S"});
  }
  return entries;
}

IndexEntries read_tree(const Git& git, const std::optional<std::string>& commit) {
  IndexEntries entries;
  for (PathChange& file : paths_between(git, std::nullopt, commit)) {
    entries.emplace_hint(entries.end(), std::move(file.path), IndexEntry{file.new_mode, std::move(file.new_id)});
  }
  return entries;
}

Digest digest_of_listing(const Git& git) {
  return digest_of(git.run({"ls-files", "--stage", "-z"}));
}

void update_index(const Git& git, const IndexEntries& entries) {
  const std::string no_id(tree_or_empty(git, std::nullopt).size(), '0');
  std::string removed;
  std::string added;
  std::string left_out;
  for (const auto& [path, entry] : entries) {
    (entry.mode == 0 ? removed : added) +=
        fmt::format("{:o} {}\t{}", entry.mode, entry.mode == 0 ? no_id : entry.id, path) + '\0';
    if (entry.mode != 0 && entry.is_left_out) left_out += path + '\0';
  }
  Git::Arguments arguments{"-c", "core.splitIndex=false", "-c", "index.sparse=false", "update-index", "-z"};
  arguments.insert(arguments.end(), {"--force-write-index", "--index-info"});
  git.run(arguments, removed + added);
  if (left_out.empty()) return;
  arguments.back() = "--skip-worktree";
  arguments.emplace_back("--stdin");
  git.run(arguments, left_out);
}

std::vector<PathChange> index_changes(Repository& repository, GitSide from, GitSide to, const std::string& checkout) {
  IndexEntries old = read_index(repository, from, checkout);
  std::vector<PathChange> changes;
  for (const auto& [path, entry] : read_index(repository, to, checkout)) {
    const auto taken = old.extract(path);
    const IndexEntry before = taken ? taken.mapped() : IndexEntry{};
    if (before != entry) changes.push_back({path, before.mode, entry.mode, before.id, entry.id});
  }
  for (const auto& [path, entry] : old) changes.push_back({path, entry.mode, 0, entry.id});
  std::ranges::sort(changes, {}, &PathChange::path);
  return changes;
}

std::vector<PathChange> uncommitted_in_index(Repository& repository, GitSide side, const std::string& checkout) {
  if (!repository.exists(side)) return {};
  const std::string head =
      tree_or_empty(repository.objects(), resolve_ref(repository.refs(side), join(checkout, "HEAD")));
  return run_raw_diff(repository.git(side, checkout), "diff-index", {"--cached", head, "--"});
}

}  // namespace stage::stager

#include "stager/git/tree_merge.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/temporary_directory.h"
#include "base/text.h"
#include "stager/git/conventions.h"
#include "stager/git/layout.h"
#include "stager/git/merge_rule.h"
#include "stager/git/settings.h"

namespace stage::stager {
namespace {

// The names of the two branches that are merged, which git puts on the conflict markers.
constexpr const char* kOurs = "workspace";
constexpr const char* kTheirs = "stage";

// Returns a pattern for an attributes file that matches this path alone.
std::string pattern_for(std::string_view path) {
  std::string pattern = "\"/";
  for (const char byte : path) {
    if (std::string_view("*?[\\").find(byte) != std::string_view::npos) pattern += "\\\\";
    pattern += fmt::format("\\{:03o}", static_cast<unsigned char>(byte));
  }
  return pattern + "\"";
}

// Where a file conflicts with a directory or a symlink, git moves it to "PATH~BRANCH". This returns PATH.
std::string_view without_label(std::string_view path) {
  for (const char* label : {kOurs, kTheirs}) {
    const std::string suffix = fmt::format("~{}", label);
    if (path.ends_with(suffix)) return path.substr(0, path.size() - suffix.size());
  }
  return path;
}

// Formats a line for `update-index --index-info`. Mode 0 removes the path.
std::string index_line(std::string_view mode, std::string_view id, std::string_view path) {
  return fmt::format("{} {}\t{}", mode, id, path) + '\0';
}

}  // namespace

TreeMerger::TreeMerger(const Git& objects, const std::string& work_tree)
    : scratch_(std::make_unique<TemporaryDirectory>()),
      directory_(real_path(scratch_->path()).value_or(scratch_->path())),
      git_(Git::in_scratch(directory_)) {
  const std::string source = first_line(objects.run({"rev-parse", "--absolute-git-dir"}));
  objects_ = join(source, "objects");
  for (const char* name : {"objects", "shallow"}) {
    check(symlink(join(source, name).c_str(), join(directory_, name).c_str()), "create", join(directory_, name));
  }
  make_directories(join(directory_, "refs/heads"));
  make_directories(join(directory_, "info"));
  write_new_file(join(directory_, "HEAD"), "ref: refs/heads/none\n");
  write_new_file(join(directory_, "config"),
                 "[core]\nrepositoryformatversion = 1\nbare = true\n[merge]\ndirectoryRenames = true\n"
                 "[extensions]\nobjectformat = " +
                     objects.run({"rev-parse", "--show-object-format"}));
  if (auto tree = work_tree.empty() ? std::nullopt : find_work_tree(work_tree)) {
    settings_ = std::make_unique<GitSettings>(std::move(*tree));
  }
}

TreeMerger::~TreeMerger() = default;

std::string TreeMerger::write_object(const char* type, std::string_view bytes) const {
  return first_line(git_.run({"hash-object", "-w", "--no-filters", "--literally", "-t", type, "--stdin"}, bytes));
}

std::string TreeMerger::commit_of(const std::string& tree, const std::string& parent) const {
  return write_object("commit", fmt::format("tree {}\n{}author s <s> 1 +0000\ncommitter s <s> 1 +0000\n\n", tree,
                                            parent.empty() ? "" : "parent " + parent + "\n"));
}

// Marks each changed file that has its own merge attribute as `-merge` in the scratch repository. Git then reports a
// conflict if both sides changed it, and merge_file() applies the real rule. Returns those paths, sorted.
std::vector<std::string> TreeMerger::set_aside_special_paths(const std::string& base, const std::string& theirs) {
  if (!settings_) return {};
  const std::string changed = git_.run({"diff-tree", "-r", "-z", "--name-only", "--no-renames", base, theirs, "--"});
  const std::vector<std::string_view> names = split(changed, '\0');
  const std::vector<std::string> paths(names.begin(), names.end());
  const std::vector<GitAttributes> attributes = settings_->attributes(paths);
  const bool has_default = settings_->config("merge.default").has_value();
  std::vector<std::string> special;
  std::string lines;
  for (size_t at = 0; at < paths.size(); ++at) {
    if (!has_default && !attributes[at].contains("merge") && !attributes[at].contains("conflict-marker-size")) continue;
    special.push_back(paths[at]);
    lines += pattern_for(paths[at]) + " -merge\n";
  }
  replace_file(join(directory_, "info/attributes"), lines, false);
  std::ranges::sort(special);
  return special;
}

// Parses the output of `git merge-tree`. The first line is the tree's id, and each further one is "MODE ID
// STAGE<tab>PATH".
std::vector<TreeMerger::Conflict> TreeMerger::parse_conflicts(const std::vector<std::string_view>& lines) {
  std::vector<Conflict> conflicts;
  for (size_t at = 1; at < lines.size() && !lines[at].empty(); ++at) {
    const size_t tab = lines[at].find('\t');
    const std::vector<std::string_view> fields = split(lines[at].substr(0, tab), ' ');
    const std::string_view path = lines[at].substr(tab + 1);
    if (conflicts.empty() || conflicts.back().path != path) conflicts.push_back({std::string(path)});
    Conflict& conflict = conflicts.back();
    Entry& entry = fields.at(2) == "1" ? conflict.base : fields.at(2) == "2" ? conflict.ours : conflict.theirs;
    entry = {std::string(fields.at(0)), std::string(fields.at(1))};
  }
  return conflicts;
}

// Merges one conflicting file by its lines. Returns nullopt if it cannot be, as for a binary file, a symlink or a
// deletion.
std::optional<TreeMerger::Resolution> TreeMerger::merge_file(const Conflict& conflict, Winner winner,
                                                             bool is_special) const {
  if (!conflict.ours.mode.starts_with("100") || !conflict.theirs.mode.starts_with("100")) return std::nullopt;
  const MergeRule rule = is_special ? find_merge_rule(join(settings_->top(), conflict.path)) : MergeRule{};
  if (rule.way == MergeRule::Way::never) return std::nullopt;
  const auto text_of = [&](const Entry& entry) {
    return entry.mode.starts_with("100") ? git_.run({"cat-file", "blob", entry.id}) : "";
  };
  const std::string base = text_of(conflict.base);
  const std::string ours = text_of(conflict.ours);
  const std::string theirs = text_of(conflict.theirs);
  const bool takes_our_mode =
      conflict.theirs.mode == conflict.base.mode || (conflict.base.mode.empty() && winner == Winner::ours);
  const auto resolved = [&](std::string_view text, bool is_clean) {
    return Resolution{{(takes_our_mode ? conflict.ours : conflict.theirs).mode, write_object("blob", text)}, is_clean};
  };
  constexpr int kMostConflicts = 125;
  if (rule.way == MergeRule::Way::driver) {
    const DriverResult result = run_merge_driver(rule, base, ours, theirs);
    if (result.status > (winner == Winner::neither ? kMostConflicts : 0)) return std::nullopt;
    return resolved(result.text, result.status == 0);
  }

  replace_file(join(directory_, "base.txt"), base, false);
  replace_file(join(directory_, "ours.txt"), ours, false);
  replace_file(join(directory_, "theirs.txt"), theirs, false);
  const auto merge_lines = [&](const std::string& option) {
    return git_.try_run(
        {"merge-file", "-p", option, "-L", kOurs, "-L", "base", "-L", kTheirs, "ours.txt", "base.txt", "theirs.txt"});
  };
  GitResult result = merge_lines(
      rule.way == MergeRule::Way::both_sides ? "--union" : fmt::format("--marker-size={}", rule.marker_size));
  const bool is_clean = result.status == 0 && is_special;
  if (result.status != 0 && winner != Winner::neither) {
    result = merge_lines(winner == Winner::ours ? "--ours" : "--theirs");
  }
  constexpr int kRefused = 128;  // `git merge-file` exits with this or more on an error, as for a binary file
  return result.status >= kRefused ? std::nullopt : std::optional(resolved(result.output, is_clean));
}

std::string TreeMerger::edit_tree(const std::string& tree, const std::string& edits) const {
  if (edits.empty()) return tree;
  git_.run({"read-tree", tree});
  git_.run({"update-index", "-z", "--index-info"}, edits);
  return first_line(git_.run({"write-tree", "--missing-ok"}));
}

TreeMerge TreeMerger::merge(const std::string& base, const std::string& ours, const std::string& theirs,
                            Winner winner) {
  if (base == ours || ours == theirs) return {theirs};
  if (base == theirs) return {ours};
  const std::vector<std::string> special = set_aside_special_paths(base, theirs);
  // Before git 2.40, merge-tree cannot be told the merge base. So make a commit of the base, and a child of it for each
  // side.
  const std::string parent = commit_of(base, "");
  replace_file(join(directory_, join("refs/heads", kOurs)), commit_of(ours, parent) + "\n", false);
  replace_file(join(directory_, join("refs/heads", kTheirs)), commit_of(theirs, parent) + "\n", false);
  const GitResult result = git_.try_run({"merge-tree", "--write-tree", "-z", "--no-messages", kOurs, kTheirs});
  const std::vector<std::string_view> lines = split(result.output, '\0');
  if (result.status > 1 || lines.empty()) {
    throw Error(fmt::format("git cannot merge the commits: {}", result.reason()), "it takes git 2.38 or newer");
  }

  const std::string no_id(base.size(), '0');
  std::set<std::string> paths;
  std::string edits;
  for (const Conflict& conflict : parse_conflicts(lines)) {
    const bool is_special = std::ranges::binary_search(special, conflict.path);
    const auto merged =
        is_special || winner != Winner::neither ? merge_file(conflict, winner, is_special) : std::nullopt;
    const bool is_moved = conflict.ours.mode.empty() != conflict.theirs.mode.empty();
    const std::string_view path = is_moved ? without_label(conflict.path) : conflict.path;
    if (!merged || !merged->is_clean) paths.emplace(path);
    if (merged) {
      edits += index_line(merged->entry.mode, merged->entry.id, path);
    } else if (winner != Winner::neither) {
      const Entry& won = winner == Winner::ours ? conflict.ours : conflict.theirs;
      edits += index_line("0", no_id, conflict.path);
      if (!won.mode.empty()) edits += index_line(won.mode, won.id, path);
    }
  }
  return {edit_tree(std::string(lines[0]), edits), {paths.begin(), paths.end()}};
}

}  // namespace stage::stager

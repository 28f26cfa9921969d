#include "stager/git/checkouts.h"

#include <fmt/core.h>
#include <unistd.h>

#include <charconv>
#include <set>

#include "base/text.h"
#include "stager/git/command.h"
#include "stager/git/config.h"
#include "stager/git/conventions.h"
#include "stager/git/layout.h"
#include "stager/git/work_trees.h"

namespace stage::stager {
namespace {

std::string absolute_from(const std::string& directory, const std::string& path) {
  return normalize(path.starts_with('/') ? path : join(directory, path));
}

// Returns core.worktree, which is how a submodule's git directory names its work tree.
std::optional<std::string> work_tree_setting(std::string_view config) {
  std::optional<std::string> setting;
  for (const ConfigEntry& entry : parse_config(config)) {
    if (entry.key == "core.worktree") setting = entry.value;
  }
  return setting;
}

class Locator {
 public:
  Locator(const layer::Snapshot& snapshot, const std::string& directory)
      : snapshot_(snapshot), directory_(directory), workspace_(snapshot.stage().workspace()) {}

  void locate(Checkout& checkout) const {
    const std::string own = normalize(join(join(snapshot_.workspace().root(), directory_), checkout.name));
    if (checkout.is_linked()) {
      const GitFile link = file(join(checkout.name, "gitdir"));
      const RefValue gitfile = parse_ref(checkout.in_workspace ? link.in_workspace() : link.in_stage());
      if (gitfile) checkout.location = parent_of(absolute_from(own, *gitfile));
    } else if (name_of(own) == ".git") {
      checkout.location = parent_of(own);
    } else {
      const GitFile config = file("config");
      auto setting = work_tree_setting(config.in_workspace().value_or(""));
      if (!setting) setting = work_tree_setting(config.in_stage().value_or(""));
      if (setting) checkout.location = absolute_from(own, *setting);
    }
    if (snapshot_.volume() == store::Volume::git) {
      const auto tree = find_work_tree(workspace_);
      if (tree && tree->top == workspace_ && tree->git_directory == own) checkout.location = workspace_;
    }
    if (checkout.location.empty()) return;
    const std::string real =
        is_within(checkout.location, workspace_) ? checkout.location : resolve_what_exists(checkout.location);
    if (is_within(real, workspace_)) {
      checkout.top = relative_to(real, workspace_);
    } else if (checkout.is_linked() && !checkout.in_workspace) {
      checkout.top = top_under_mount_point(checkout);
    }
  }

 private:
  GitFile file(std::string_view name) const { return {snapshot_, join(directory_, name)}; }

  // After `git worktree add wt` in a view that is mounted at /mnt, git has recorded the worktree as /mnt/wt, and
  // wt/.git points to /mnt/.git/worktrees/wt. This finds the mount point on which those two agree, and returns "wt".
  std::optional<std::string> top_under_mount_point(const Checkout& checkout) const {
    for (std::string_view mount = parent_of(checkout.location); mount != "/"; mount = parent_of(mount)) {
      const std::string top(relative_to(checkout.location, mount));
      const std::string wanted = "gitdir: " + join(join(mount, directory_), checkout.name);
      if (parse_ref(GitFile(snapshot_, join(top, ".git")).in_stage()) == wanted) return top;
    }
    return std::nullopt;
  }

  const layer::Snapshot& snapshot_;
  const std::string& directory_;
  const std::string& workspace_;
};

struct LoggedMove {
  int64_t time = 0;
  std::string message;
};

// Returns the reflog of the user's HEAD, oldest first. Each line of a reflog file is "OLD NEW NAME <ADDRESS> TIME
// ZONE<tab>MESSAGE".
std::vector<LoggedMove> users_head_log(const Refs& refs, const Checkout& checkout) {
  std::vector<LoggedMove> moves;
  if (refs.uses_reftable()) {
    const auto& logs = refs.stacks(checkout.name).users().logs;
    if (!logs.contains("HEAD")) return moves;
    for (const auto& [index, entry] : logs.at("HEAD")) {
      if (entry) moves.push_back({entry->time, entry->message});
    }
    return moves;
  }
  const std::string log = refs.file(join(checkout.name, "logs/HEAD")).in_workspace().value_or("");
  for (const std::string_view line : split(log)) {
    const size_t tab = line.find('\t');
    const size_t time = line.rfind("> ", tab);
    if (tab == std::string_view::npos || time == std::string_view::npos) continue;
    LoggedMove& move = moves.emplace_back(LoggedMove{0, std::string(line.substr(tab + 1))});
    std::from_chars(line.data() + time + 2, line.data() + tab, move.time);
  }
  return moves;
}

}  // namespace

bool Checkout::is_on_disk() const {
  if (location.empty()) return false;
  return access(join(location, ".git").c_str(), F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

std::string Checkout::shown() const {
  if (top == "") return "your checkout";
  return "the checkout in " + printable(top.value_or(location.empty() ? name : location));
}

std::vector<Checkout> checkouts_of(const layer::Snapshot& snapshot, const std::string& directory) {
  const SideFiles workspace(snapshot, GitSide::workspace);
  const SideFiles view(snapshot, GitSide::stage);
  std::set<std::string> names{""};
  for (const SideFiles* side : {&workspace, &view}) {
    for (const std::string& name : side->list(join(directory, "worktrees"))) names.insert(join("worktrees", name));
  }
  std::vector<Checkout> checkouts;
  for (const std::string& name : names) {
    const std::string head = join(directory, join(name, "HEAD"));
    Checkout checkout{.name = name, .in_workspace = workspace.has(head), .in_view = view.has(head)};
    if (checkout.is_linked() && !checkout.in_workspace && !checkout.in_view) continue;
    Locator(snapshot, directory).locate(checkout);
    checkout.is_bare = !checkout.is_linked() && !checkout.top && !workspace.has(join(directory, "index"));
    checkouts.push_back(std::move(checkout));
  }
  return checkouts;
}

std::string CheckoutHead::shown() const {
  const std::string at = commit ? " at " + printable(commit->substr(0, kShortId)) : "";
  return branch.empty() ? "on a detached HEAD" + at
                        : fmt::format("on branch {}{}", printable(short_ref_name(branch)), at);
}

CheckoutHead users_head(const Refs& refs, const Checkout& checkout) {
  const RefValue head = refs.users(join(checkout.name, "HEAD"));
  const std::string branch = branch_in(head);
  return {branch, branch.empty() ? head : refs.users(branch)};
}

std::string branch_left_since(const Refs& refs, const Checkout& checkout, Time time) {
  constexpr std::string_view kSwitch = "checkout: moving from ";
  const auto written = refs.file(join(checkout.name, refs.uses_reftable() ? "reftable/tables.list" : "HEAD")).mtime();
  if (!written || !(*written > time)) return "";
  // The reflog has only whole seconds. If several switches fall in the same second as `time`, assume that only the last
  // came after it.
  std::string left;
  for (const auto& [second, message] : users_head_log(refs, checkout)) {
    if (second < time.seconds() || !message.starts_with(kSwitch)) continue;
    left = message.substr(kSwitch.size(), message.find(' ', kSwitch.size()) - kSwitch.size());
    if (second > time.seconds()) break;
  }
  const std::string branch = branch_in("ref: refs/heads/" + left);
  return !branch.empty() && refs.users(branch) ? branch : "";
}

}  // namespace stage::stager

#include "stager/guards/follow_git.h"

#include "stager/guards/rebase.h"
#include "stager/guards/shell.h"
#include "stager/guards/words.h"

namespace stage::stager {
namespace {

constexpr int kDeepestHook = 2;       // allows for hooks/pre-commit.d/NAME
constexpr int kDeepestAlternate = 5;  // git's own limit
constexpr int kDeepestModuleName = 16;

// The keys whose value git runs in the course of other work; * stands for a subsection. An alias or a difftool runs
// only when it is asked for.
constexpr std::string_view kCommandKeys =
    "core.fsmonitor core.sshcommand core.editor core.pager core.askpass core.gitproxy core.alternaterefscommand "
    "sequence.editor interactive.difffilter filter.*.clean filter.*.smudge filter.*.process diff.external "
    "diff.*.command diff.*.textconv merge.*.driver credential.helper credential.*.helper gpg.program gpg.*.program "
    "gpg.*.defaultkeycommand hook.*.command remote.*.uploadpack remote.*.receivepack trailer.*.cmd trailer.*.command "
    "submodule.*.update uploadpack.packobjectshook gc.recentobjectshook lfs.*.path lfs.*.clean lfs.*.smudge";

// The hooks that githooks(5) lists.
constexpr std::string_view kHookNames =
    "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg "
    "post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive post-update "
    "reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate post-index-change";

bool holds_command(std::string_view key) {
  const size_t first = key.find('.');
  const size_t last = key.rfind('.');
  if (first == last) return key.starts_with("pager.") || is_among(key, kCommandKeys);
  return is_among(std::string(key.substr(0, first)) + ".*" + std::string(key.substr(last)), kCommandKeys);
}

}  // namespace

Config GitFollower::config_of(const std::string& git_directory, const std::string& common_directory) const {
  return read_config(git_directory, common_directory, [this](const std::string& path) { return files_.read(path); });
}

void GitFollower::follow_around(const std::string& directory) {
  for (std::string top = directory;; top.resize(parent_of(top).size())) {
    follow_work_tree(top);
    if (top == "/") break;
  }
  if (repositories_.empty()) follow_config(config_of("", ""), "");
}

// A `.git` file, `commondir` and `gitdir` each hold one path. Returns where that leads, or "" for no such file.
std::string GitFollower::follow_pointer(const std::string& file, std::string_view prefix) {
  const std::string text = files_.read(file);
  if (text.empty() || !text.starts_with(prefix)) return {};
  findings_.add_file(files_.route(file), {rule_, "git reads it as " + findings_.shown(file)});
  const std::string_view path = trimmed(std::string_view(text).substr(prefix.size()));
  const Route route = files_.route(path.starts_with('/') ? std::string(path) : join(parent_of(file), path));
  findings_.add_way(route, {rule_, findings_.shown(file) + " sends git through it"});
  return route.end;
}

void GitFollower::follow_work_tree(const std::string& top) {
  const std::string entry = join(top, ".git");
  const Route route = files_.route(entry);
  if (route.type == 0 && route.symlinks.empty()) return;
  findings_.add_way(route, {rule_, "the symlink " + findings_.shown(entry) + " leads here"});
  const std::string directory = S_ISREG(route.type) ? follow_pointer(entry, "gitdir: ") : route.end;
  if (!directory.empty()) follow_repository(directory, top);
}

void GitFollower::follow_repository(const std::string& git_directory, std::string top) {
  if (!repositories_.insert(git_directory).second) return;
  std::string common = follow_pointer(join(git_directory, "commondir"), "");
  if (common.empty()) common = git_directory;
  const Config config = config_of(git_directory, common);
  for (const ConfigEntry& entry : config.entries) {
    if (entry.key != "core.worktree" || common != git_directory) continue;
    if (const auto path = config_path(entry.value.value_or(""), git_directory)) top = files_.route(*path).end;
  }
  follow_config(config, top);
  follow_hooks(join(common, "hooks"), top, "git takes its hooks from " + findings_.shown(join(common, "hooks")));
  const std::string todo = join(git_directory, "rebase-merge/git-rebase-todo");
  for (const std::string& command : exec_commands(files_.read(todo))) {
    findings_.add_scripts(files_, scripts_run_by(command), top, todo, {rule_, "the rebase under way runs it"});
  }
  follow_modules(join(git_directory, "modules"), 0);
  if (common != git_directory) {
    return follow_repository(common, name_of(common) == ".git" ? std::string(parent_of(common)) : common);
  }

  follow_alternates(join(common, "objects"), 0);
  const std::string attributes = join(common, "info/attributes");
  findings_.add_file(files_.route(attributes), {rule_, "git reads it as " + findings_.shown(attributes)});
  const std::string worktrees = files_.route(join(common, "worktrees")).end;
  for (const HostFiles::Entry& entry : files_.list(worktrees)) {
    const std::string linked = join(worktrees, entry.name);
    const std::string git_file = follow_pointer(join(linked, "gitdir"), "");
    if (!git_file.empty()) follow_repository(linked, std::string(parent_of(git_file)));
  }
}

// A submodule's name may have slashes in it.
void GitFollower::follow_modules(const std::string& directory, int depth) {
  if (depth > 0 && files_.route(join(directory, "HEAD")).type != 0) return follow_repository(directory, directory);
  if (depth == kDeepestModuleName) return;
  for (const HostFiles::Entry& entry : files_.list(directory)) {
    if (S_ISDIR(entry.type)) follow_modules(join(directory, entry.name), depth + 1);
  }
}

// Every value counts, even one that a later one overrides: removing the later one would bring it into force.
void GitFollower::follow_config(const Config& config, const std::string& top) {
  for (const Config::File& file : config.files) {
    findings_.add_file(files_.route(file.path),
                       {rule_, file.included_by.empty() ? "git reads it as " + findings_.shown(file.path)
                                                        : findings_.shown(file.included_by) + " includes it"});
  }
  for (const ConfigEntry& entry : config.entries) {
    const bool is_command = holds_command(entry.key);
    if (!entry.value || (!is_command && entry.key != "core.hookspath" && entry.key != "init.templatedir")) continue;
    const std::string setting = (entry.key == "core.hookspath" ? "core.hooksPath" : entry.key) + " in " +
                                (entry.file.empty() ? "the environment" : findings_.shown(entry.file));
    if (is_command) {
      const std::string command = entry.value->substr(entry.value->starts_with('!') ? 1 : 0);
      std::vector<std::string> scripts = scripts_run_by(command);
      // Some keys hold a plain path and not a command line. Such a path may contain spaces, so the whole value is tried
      // too.
      const auto whole = command.find(' ') != std::string::npos ? config_path(command, top) : std::nullopt;
      if (whole && S_ISREG(files_.route(*whole).type)) scripts = {*whole};
      findings_.add_scripts(files_, scripts, top, top.empty() ? "" : join(top, ".git"), {rule_, setting + " runs it"});
    } else if (const auto path = config_path(*entry.value, entry.key == "core.hookspath" ? top : "")) {
      follow_hooks(entry.key == "core.hookspath" ? *path : join(*path, "hooks"), top, setting + " names it");
    }
  }
}

void GitFollower::follow_hooks(const std::string& directory, const std::string& top, const std::string& reason) {
  if (!hook_folders_.emplace(directory, top).second) return;
  const Route route = files_.route(directory);
  // With core.hooksPath set to ".", the directory is the project itself. So only the names of hooks are guarded in it.
  if (is_within(top, route.end)) {
    for (const std::string_view name : words_of(kHookNames)) {
      findings_.add_file(files_.route(join(directory, name)), {rule_, reason});
      follow_hook(join(directory, name), top, kDeepestHook);
    }
    return;
  }
  findings_.add_tree(route, {rule_, reason});
  follow_hook(directory, top, 0);
}

void GitFollower::follow_hook(const std::string& hook, const std::string& top, int depth) {
  const Route route = files_.route(hook);
  if (S_ISDIR(route.type) && is_within(top, route.end)) return;
  if (!route.symlinks.empty()) {
    findings_.add_tree(route, {rule_, "the hook " + findings_.shown(hook) + " leads here"});
  }
  if (S_ISREG(route.type)) {
    const std::string text = files_.read(hook);
    if (hook.ends_with(".md") || !is_shell_script(text)) return;
    findings_.add_scripts(files_, scripts_run_by(text), top, hook,
                          {rule_, "the hook " + findings_.shown(hook) + " runs it"});
  } else if (S_ISDIR(route.type) && depth < kDeepestHook) {
    for (const HostFiles::Entry& entry : files_.list(route.end)) {
      if (!entry.name.ends_with(".sample")) follow_hook(join(hook, entry.name), top, depth + 1);
    }
  }
}

// The objects of an alternate are only data, but it can name further alternates.
void GitFollower::follow_alternates(const std::string& objects, int depth) {
  const std::string file = join(objects, "info/alternates");
  findings_.add_file(files_.route(file), {rule_, "it tells git where else to find objects"});
  if (depth == kDeepestAlternate) return;
  const std::string text = files_.read(file);
  for (const std::string_view line : words_of(text, "\r\n")) {
    if (line.starts_with('#')) continue;
    const std::string next = files_.route(line.starts_with('/') ? std::string(line) : join(objects, line)).end;
    if (repositories_.insert(next).second) follow_alternates(next, depth + 1);
  }
}

}  // namespace stage::stager

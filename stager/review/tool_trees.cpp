#include "stager/review/tool_trees.h"

#include <dirent.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/process.h"

namespace stage::stager {
namespace {

constexpr size_t kCopyChunk = 1 << 18;

bool is_editor_backup(std::string_view name) {
  constexpr std::array<std::string_view, 6> kEndings{"~", "#", ".swp", ".swo", ".orig", ".bak"};
  return std::ranges::any_of(kEndings, [&](std::string_view ending) { return name.ends_with(ending); });
}

Digest digest_of_file(int file) {
  return digest_of(file, 0, stat_of(file).st_size);
}

}  // namespace

ToolTrees::ToolTrees(const Deltas& deltas, std::string_view left_name, std::string_view right_name)
    : left_(join(directory_.path(), left_name)), right_(join(directory_.path(), right_name)) {
  make_directories(left_);
  make_directories(right_);
  for (const Delta& delta : deltas) {
    if (delta.before) write(*delta.before, false);
    if (delta.after) write(*delta.after, true);
  }
}

void ToolTrees::write(const Side& side, bool is_right) {
  const bool is_in_memory = side.merged || S_ISLNK(side.mode);
  const auto bytes = is_in_memory ? side.bytes() : std::nullopt;
  const auto content = is_in_memory ? std::nullopt : side.content();
  if (!bytes && !content) {
    ++unreadable_;
    return;
  }
  const std::string path = join(is_right ? right_ : left_, side.path);
  make_directories(std::string(parent_of(path)));
  const bool is_editable = is_right && S_ISREG(side.mode);
  const mode_t mode = S_IRUSR | (is_editable ? S_IWUSR : 0) | (S_ISREG(side.mode) ? side.mode & S_IXUSR : 0);
  const Fd file = open_at(AT_FDCWD, path, O_RDWR | O_CREAT | O_EXCL, mode);
  if (bytes) write_all(file.get(), *bytes);
  std::string buffer(content ? kCopyChunk : 0, '\0');
  for (uint64_t at = 0; const size_t count = content ? content->read(buffer, at) : 0; at += count) {
    write_all(file.get(), std::string_view(buffer).substr(0, count));
  }
  if (is_right) written_.emplace(side.path, Written{&side, digest_of_file(file.get())});
}

std::vector<Fix> ToolTrees::read_fixes() const {
  std::vector<Fix> fixes;
  read_fixes_in("", fixes);
  std::ranges::sort(fixes, {}, &Fix::path);
  return fixes;
}

void ToolTrees::read_fixes_in(const std::string& directory, std::vector<Fix>& fixes) const {
  for (const DirectoryEntry& entry : list_directory(join(right_, directory))) {
    const std::string path = join(directory, entry.name);
    struct stat status {};
    check(lstat(join(right_, path).c_str(), &status), "look at", path);
    if (S_ISDIR(status.st_mode) && entry.name != ".git") read_fixes_in(path, fixes);
    const auto known = written_.find(path);
    if (!S_ISREG(status.st_mode) || (known == written_.end() && is_editor_backup(entry.name))) continue;
    const Fd file = open_at(AT_FDCWD, join(right_, path), O_RDONLY);
    if (known != written_.end() && digest_of_file(file.get()) == known->second.digest) continue;
    fixes.push_back({path, known == written_.end() ? nullptr : known->second.side, read_to_end(file.get()),
                     (status.st_mode & S_IXUSR) != 0});
  }
}

std::vector<std::string> ToolTrees::missing() const {
  std::vector<std::string> paths;
  for (const auto& [path, written] : written_) {
    if (!exists(join(right_, path))) paths.push_back(path);
  }
  return paths;
}

void run_difftool(const std::string& workspace, const ToolTrees& trees, const std::optional<std::string>& tool,
                  bool on_directories) {
  if (!find_program("git")) throw Error("difftool needs git, which is not on PATH", "install git, or use: stage diff");
  std::vector<std::string> command{"env"};
  if (tool) command.push_back("GIT_DIFF_TOOL=" + *tool);
  // `git difftool --dir-diff` does not work with --no-index, so we start its helper script the way that it would.
  if (on_directories) command.emplace_back("GIT_DIFFTOOL_DIRDIFF=true");
  command.insert(command.end(), {"git", "-C", exists(workspace) ? workspace : "/", "--no-pager"});
  if (on_directories) {
    command.emplace_back("difftool--helper");
  } else {
    // Without --no-prompt the user could skip a file, and it would still count as reviewed.
    command.insert(command.end(), {"difftool", "--no-prompt", "--no-index", "--find-renames", "--"});
  }
  command.insert(command.end(), {trees.left(), trees.right()});
  // `git difftool --no-index` exits with 1 if the sides differ, which is no failure.
  if (const int status = run_in_terminal(command); status > (on_directories ? 0 : 1)) {
    throw Error(fmt::format("git difftool failed with exit code {}", status),
                "name a tool with --tool, or see those that you have: git difftool --tool-help");
  }
}

}  // namespace stage::stager

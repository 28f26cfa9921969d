#include "stager/land/view_rules.h"

#include "base/text.h"
#include "stager/git/layout.h"

namespace stage::stager {
namespace {

// Each path gets this prefix, since git would read a leading colon as pathspec magic.
constexpr std::string_view kHere = "./";

void copy_file(const std::optional<layer::Content>& content, const std::string& path) {
  if (!content) return;
  make_directories(std::string(parent_of(path)));
  content->copy_to(open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL).get());
}

}  // namespace

ViewRules::ViewRules(const StagedCheckout& checkout, const std::set<std::string>& paths)
    : top_(real_path(scratch_.path()).value_or(scratch_.path())), git_(Git::in_work_tree(top_)) {
  for (const char* name : {".git/refs", ".git/objects"}) make_directories(join(top_, name));
  write_new_file(join(top_, ".git/HEAD"), "ref: refs/heads/none\n");
  for (const char* name : {"info/exclude", "info/attributes"}) {
    copy_file(checkout.git_file(name), join(join(top_, ".git"), name));
  }
  for (const std::string key : {"core.excludesFile", "core.attributesFile"}) {
    const auto file = checkout.users() ? checkout.users()->git().try_line({"config", "--path", key}) : std::nullopt;
    if (file) settings_.insert(settings_.end(), {"-c", key + "=" + *file});
  }

  const SideFiles view(checkout.work_tree(), GitSide::stage);
  std::set<std::string_view> directories;
  for (const std::string& path : paths) {
    paths_.append(kHere).append(path).push_back('\0');
    for (std::string_view above = path; !above.empty() && directories.insert(above = parent_of(above)).second;) {
      for (const char* name : {".gitignore", ".gitattributes"}) {
        copy_file(view.content(join(checkout.top(), join(above, name))), join(top_, join(above, name)));
      }
    }
  }
}

std::set<std::string> ViewRules::ignored() const {
  Git::Arguments arguments = settings_;
  arguments.insert(arguments.end(), {"check-ignore", "--no-index", "-z", "--stdin"});
  const GitResult result = git_.try_run(arguments, paths_);
  if (result.status > 1) throw Error("git cannot tell which files are ignored: " + result.reason());
  std::set<std::string> found;
  for (const std::string_view path : split(result.output, '\0')) found.emplace(path.substr(kHere.size()));
  return found;
}

std::set<std::string> ViewRules::in_lfs() const {
  Git::Arguments arguments = settings_;
  arguments.insert(arguments.end(), {"check-attr", "-z", "--stdin", "filter"});
  const std::string output = git_.run(arguments, paths_);
  const std::vector<std::string_view> fields = split(output, '\0');
  std::set<std::string> found;
  for (size_t at = 0; at + 2 < fields.size(); at += 3) {
    if (fields[at + 2] == "lfs") found.emplace(fields[at].substr(kHere.size()));
  }
  return found;
}

}  // namespace stage::stager

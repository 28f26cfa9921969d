#include <doctest/doctest.h>

#include "policy/sources.h"

namespace stage::policy {
namespace {

Rules defaults() {
  Rules rules;
  add_defaults(rules);
  return rules;
}

TEST_CASE("the default guards hold what would run code on the host") {
  const Guards guards(defaults());
  for (const std::string path : {".git",
                                 "sub/.git",
                                 ".git/config",
                                 ".GIT/Config",
                                 ".git/config.lock",
                                 ".git/hooks/pre-commit",
                                 ".git/hooks/HEAD",
                                 ".git/info/attributes",
                                 ".git/commondir",
                                 ".git/unknown",
                                 ".git/objects/info/alternates",
                                 ".git/objects/info/http-alternates",
                                 ".git/modules/a/logs/objects/info/alternates",
                                 "a/.git/hooks/x",
                                 ".git/modules/lib",
                                 ".git/modules/lib/config",
                                 ".git/modules/a/b/hooks/post-checkout",
                                 ".git/modules/a/logs/config",
                                 ".git/modules/a/objects/b/hooks/x",
                                 ".git/worktrees/w/commondir",
                                 ".git/worktrees/w/config.worktree",
                                 ".envrc",
                                 "a/.vscode/tasks.json",
                                 "a/.cargo/config.toml",
                                 ".github/workflows/ci.yml",
                                 ".stage.json"}) {
    CAPTURE(path);
    CHECK(guards.holds(path, false));
  }
}

TEST_CASE("the default guards spare what git changes in everyday work") {
  const Guards guards(defaults());
  for (const std::string path : {".git/HEAD",
                                 ".git/index",
                                 ".git/index.lock",
                                 ".git/ORIG_HEAD",
                                 ".git/COMMIT_EDITMSG",
                                 ".git/MERGE_MSG",
                                 ".git/packed-refs",
                                 ".git/objects/ab/cd",
                                 ".git/objects/info/packs",
                                 ".git/refs/heads/alternates",
                                 ".git/refs/heads/config",
                                 ".git/logs/HEAD",
                                 ".git/info/refs",
                                 ".git/rebase-merge/done",
                                 ".git/modules/a/b/HEAD",
                                 ".git/modules/hooks/objects/ab/cd",
                                 ".git/modules/a/refs/heads/hooks/config",
                                 ".git/modules/a/logs/refs/heads/config",
                                 ".git/worktrees/w/index",
                                 ".gitignore",
                                 ".github/README.md",
                                 ".cargo/registry",
                                 "src/config"}) {
    CAPTURE(path);
    CHECK_FALSE(guards.holds(path, false));
  }
  for (const char* directory : {".git", ".git/modules", ".git/modules/a/b"}) CHECK_FALSE(guards.holds(directory, true));
}

TEST_CASE("allow lifts no guard, and a user's guard on .git holds all of it") {
  Rules rules = defaults();
  add_rule(rules, Class::allow, "*", "--allow");
  add_rule(rules, Class::guard, std::string(kGitDirectoryPattern), "--guard");
  CHECK(Guards(rules).holds(".envrc", false));
  CHECK(Guards(rules).holds(".git/HEAD", false));
}

}  // namespace
}  // namespace stage::policy

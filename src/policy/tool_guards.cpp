#include <array>

#include "policy/sources.h"

namespace stage::policy {
namespace {

// A file is listed here if a tool runs what it says, or takes programs from where it says, without being asked to. That
// may be when a directory is entered or opened, a session starts, a commit is made or pushed, or any of the tool's
// commands is given. Build files, manifests, and files that only choose a version or instruct a model are not listed.
// Each pattern matches at any depth. stage-policy(5) lists them too.
constexpr auto kToolGuards = std::to_array<std::string_view>({
    // clang-format off
    // Agents
    ".opencode", "opencode.json", "opencode.jsonc", ".aider.conf.y*ml", ".aider.model.settings.yml", ".agents",
    ".amazonq", ".amp", ".augment", ".cline", ".clinerules/hooks", ".continue", ".continuerc.json", "crush.json",
    ".crush.json", ".devin", ".factory", ".junie", ".kilo", ".kilocode", ".kiro", ".openhands", ".pi", ".qwen", ".roo",
    ".trae", ".windsurf", ".github/hooks", ".github/agents", ".github/copilot", ".github/mcp.json",
    // Hook managers, and version control
    "lefthook*.y*ml", "lefthook*.toml", "lefthook*.json*", ".lefthook*", ".pre-commit-config.yml", "prek.toml",
    ".huskyrc*", "husky.config.*js", ".lintstagedrc*", "lint-staged.config.*", ".simple-git-hooks.*",
    "simple-git-hooks.*js*", ".overcommit.yml", ".githooks", ".git-hooks", ".cargo-husky", "hk.pkl", "captainhook.json",
    "grumphp.y*ml", ".trunk/trunk.yaml", ".lfsconfig", ".hg/hgrc", ".jj/repo/config.toml",
    // Package managers
    ".npmrc", ".yarnrc", ".yarnrc.yml", ".yarn/plugins", ".yarn/releases", ".pnpmfile.*js", "bunfig.toml",
    ".cargo/config", ".bundle/config", "uv.toml", "pip.conf", ".condarc", "nuget.config", ".mvn/extensions.xml",
    ".mvn/jvm.config", ".mvn/maven.config",
    // Version managers, and what a shell or an interpreter reads from its directory
    "mise.toml", "mise.*.toml", ".mise*.toml", ".config/mise.toml", "mise/config*.toml", "mise/conf.d",
    ".mise/config*.toml", ".mise/conf.d", ".rtx*.toml", ".tool-versions", ".prototools", ".rvmrc", "rust-toolchain",
    "rust-toolchain.toml", "devbox.json", ".flox/env", ".autoenv*", ".Rprofile", ".gdbinit", ".lldbinit",
    // Editors, and hosted workspaces
    "*.code-workspace", ".devcontainer.json", ".zed", ".fleet", ".helix", ".theia", ".nvim.lua", ".nvimrc", ".exrc",
    ".vimrc", ".lvimrc", ".lazy.lua", ".neoconf.json", ".vim/coc-settings.json", ".ycm_extra_conf.py",
    ".dir-locals*.el", "*.sublime-project", ".externalToolBuilders", ".gitpod.y*ml", ".replit", ".idx",
    // Continuous integration
    ".github/actions", "*.gitlab-ci.y*ml", ".gitlab/ci", ".gitea/workflows", ".forgejo/workflows", ".circleci",
    ".travis.yml", "Jenkinsfile", "azure-pipelines*.y*ml", ".azure-pipelines*", "bitbucket-pipelines.yml", ".buildkite",
    "buildkite.y*ml", ".drone.*", ".woodpecker*", ".cirrus.*", "appveyor.yml", ".appveyor.yml", ".semaphore",
    ".teamcity", ".tekton", ".builds", ".build.yml", "cloudbuild.y*ml", "buildspec.y*ml", "bitrise.yml",
    "codemagic.yaml", ".readthedocs.y*ml",
    // clang-format on
});

}  // namespace

void add_tool_guards(Rules& rules) {
  for (const std::string_view pattern : kToolGuards) {
    add_rule(rules, Class::guard, join("**", pattern), std::string(kDefaultSource));
  }
}

}  // namespace stage::policy

stage-policy(5)

# NAME

stage-policy - rules for what a program may do in a stage's view

# SYNOPSIS

```
{
  "deny": ["secrets", "*.sqlite"],
  "ask": ["/deploy"],
  "readonly": ["migrations", "/tests"],
  "warn": ["*.tfvars"],
  "allow": ["secrets/README.md"],
  "guard": ["Makefile"]
}
```

# DESCRIPTION

A policy is a list of rules, each a class and a pattern. It is read when a stage
is mounted, and holds until it is unmounted. *stage policy show*, *check* and
*suggest* are described in *stage-report*(1).

# CLASSES

Where several classes match a path, the first in this list wins. A request is
credited to every matching rule of that class.

*allow*
	An exception to *deny*, *ask*, *readonly* and *warn*. A denied directory
	under which an *allow* rule could match can be passed through, so that the
	exception can be reached.

*deny*
	EACCES for everything, also for creating the name. The name is left out of
	listings.

*ask*
	Opening or changing the file waits for an answer in *stage watch*, while
	the rest of the view stays usable. It is denied at once if no watcher is
	open, and after 60 seconds without an answer. No answer makes a path
	writable that *readonly* matches too.

*readonly*
	EROFS for changes, and for opening for writing.

*warn*
	Allowed, and reported.

*guard*
	No effect in the view, and no part in the order above: *stage apply* holds
	the change back until it is named exactly or *--include-guarded* is given.
	*allow* does not lift it.

A rule's id is *fs.*_CLASS_*.*_N_, where _N_ counts from 0 in each class, over
all sources in their order. The guards for other tools, under DEFAULTS, count
last, so their ids depend on your own rules and never the other way round.

# SOURCES

They add up in this order.

. The defaults, unless *--no-default-policy* is given.
. _$XDG_CONFIG_HOME/stage/policy.json_, else _~/.config/stage/policy.json_.
. _.stage.json_ at the top of the workspace. It comes with a cloned repository, so it can only tighten: its *allow* is ignored, with a warning. It is never read from the stage.
. Each *--policy* _FILE_.
. *--deny*, *--ask*, *--readonly*, *--warn*, *--allow* and *--guard*, each with one _PATTERN_ and as often as needed.

*stage mount*, *run*, *race*, *policy show* and *policy check* take these flags.

*stage status* and *apply* use the guards of today's defaults and files, and
every guard that a mount of the stage was given; a fork keeps those too. They
leave out the default guards only if every mount had *--no-default-policy*.

# DEFAULTS

Each holds at any depth.

```
deny   .ssh .gnupg id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519
       id_ed25519_sk
warn   .env .env.* *.pem *.key *.pub *.p12 *.pfx .aws/credentials
       .netrc .npmrc
guard  .git .stage.json .gitmodules .envrc .husky
       .pre-commit-config.yaml .mcp.json .claude .codex .gemini .cursor
       .vscode .idea .devcontainer .cargo/config.toml .github/workflows
```

The first guard holds less than its pattern says. In a git directory, a
submodule's or a linked worktree's too, it holds everything but objects, refs,
logs, the index and the state of HEAD, merges and rebases. It also holds a
_.git_ file, _objects/info/alternates_ and _http-alternates_, a symlink in a git
directory, and the steps of a rebase under way if one is an *exec* or its
strategy is not git's own.

The defaults also guard the files from which other tools run code, or take their
programs, without being asked. Build files, manifests and instructions for a
model are not guarded. Nor is one of these that lies in an ignored directory of
another name, such as _node_modules_.

```
agents    .opencode opencode.json opencode.jsonc .aider.conf.y*ml
          .aider.model.settings.yml .agents .amazonq .amp .augment
          .cline .clinerules/hooks .continue .continuerc.json crush.json
          .crush.json .devin .factory .junie .kilo .kilocode .kiro
          .openhands .pi .qwen .roo .trae .windsurf .github/hooks
          .github/agents .github/copilot .github/mcp.json
hooks     lefthook*.y*ml lefthook*.toml lefthook*.json* .lefthook*
          .pre-commit-config.yml prek.toml .huskyrc* husky.config.*js
          .lintstagedrc* lint-staged.config.* .simple-git-hooks.*
          simple-git-hooks.*js* .overcommit.yml .githooks .git-hooks
          .cargo-husky hk.pkl captainhook.json grumphp.y*ml
          .trunk/trunk.yaml .lfsconfig .hg/hgrc .jj/repo/config.toml
packages  .npmrc .yarnrc .yarnrc.yml .yarn/plugins .yarn/releases
          .pnpmfile.*js bunfig.toml .cargo/config .bundle/config uv.toml
          pip.conf .condarc nuget.config .mvn/extensions.xml
          .mvn/jvm.config .mvn/maven.config
versions  mise.toml mise.*.toml .mise*.toml .config/mise.toml
          mise/config*.toml mise/conf.d .mise/config*.toml .mise/conf.d
          .rtx*.toml .tool-versions .prototools .rvmrc rust-toolchain
          rust-toolchain.toml devbox.json .flox/env .autoenv* .Rprofile
          .gdbinit .lldbinit
editors   *.code-workspace .devcontainer.json .zed .fleet .helix .theia
          .nvim.lua .nvimrc .exrc .vimrc .lvimrc .lazy.lua .neoconf.json
          .vim/coc-settings.json .ycm_extra_conf.py .dir-locals*.el
          *.sublime-project .externalToolBuilders .gitpod.y*ml .replit
          .idx
CI        .github/actions *.gitlab-ci.y*ml .gitlab/ci .gitea/workflows
          .forgejo/workflows .circleci .travis.yml Jenkinsfile
          azure-pipelines*.y*ml .azure-pipelines*
          bitbucket-pipelines.yml .buildkite buildkite.y*ml .drone.*
          .woodpecker* .cirrus.* appveyor.yml .appveyor.yml .semaphore
          .teamcity .tekton .builds .build.yml cloudbuild.y*ml
          buildspec.y*ml bitrise.yml codemagic.yaml .readthedocs.y*ml
```

# WHAT GUARDS FOLLOW

A guard also holds what a guarded file leads to, whether or not that exists yet.
*stage status*, *policy show* and *policy check* give the reason.

Symlinks
	The target of a guarded symlink, each symlink on the way to it, and a
	directory on that way that would become a symlink. If _.github_ leads to
	_ci_, then _ci/workflows_ is guarded.

Git's configuration
	Of the system, the user, and each repository, submodule and linked worktree:
	the files that it includes under any condition, each directory that
	_core.hooksPath_ names, and the programs that git runs in the course of
	other work, such as _core.fsmonitor_, _core.sshCommand_, filters, diff and
	merge drivers and credential helpers. Aliases are not followed. As in git,
	*GIT_CONFIG_SYSTEM*, *GIT_CONFIG_NOSYSTEM*, *GIT_CONFIG_GLOBAL* and
	*GIT_CONFIG_COUNT* change what is read.

Scripts
	Those that are run or sourced by a hook in shell, an *exec* step, _.envrc_,
	an agent's hooks and MCP servers, or the settings of lefthook, pre-commit,
	aider, Yarn, mise and a dev container. A script counts if it is named by a
	path, which may start with a variable. What it runs in turn does not, nor
	does what *make* or *npm run* would run.

Both the workspace's files and the stage's are followed, so staged configuration
can add a guard and never lift one. Nothing is run to find them.

Symlinks, settings and repositories are looked for in each directory above a
change, and from the top down in those that git does not ignore, up to 1,000
directories or 10,000 entries. In a larger workspace, a symlink that lies deeper
and leads out of its own directory can be missed: name its target with *guard*.

# PATTERNS

They are those of *gitignore*(5), taken from the top of the workspace. They
ignore the case of ASCII letters, cover everything under a match, and hold for
files that appear later.

```
name        at any depth
/name       at the top only; ./name is the same
a/b         a slash anywhere but at the end anchors too
name/       directories only
*  ?        any bytes, or one, within a name
[a-z]       one byte of a set; also [!a-z] and [[:digit:]]
a/**/b      any number of directories, or none
a/**        everything in a, but not a itself
\\*          the character itself; in JSON, write \\\\*
```

Spaces at the end are dropped unless a backslash quotes them. A leading # is an
ordinary character.

A rule that silently matched nothing would protect nothing, so these are errors:
an empty pattern; a leading ! (use *allow*); an unclosed [, a backward range or
an unknown class; a backslash at the end; and a part that is empty, "." or "..".

# FILES

A policy file is a JSON object whose keys are classes and whose values are lists
of patterns. Any key may be left out. _context_ and _$schema_ are ignored, so the
_filesystem.access_policy_ of a run bundle is a policy.

It may be UTF-8, UTF-16 or UTF-32, with or without a BOM, with any line endings,
with comments (//, /\* \*/ or #) and trailing commas. Keys may be in any case,
and a repeated key adds up.

An unknown key, a bad pattern or input past a limit is exit code 2 (125 from
*stage run*) with file, line and cause, and nothing is mounted. The limits are
1 MiB and 10,000 rules a file, 4,096 bytes a pattern, and nesting 16 deep.

# WHAT RULES COVER

No rename, exchange or link in the view gets a file out from under its rule,
whether it moves the file or a directory above it: the stricter verdict of its
name and its origin holds. A symlink leads to a path like any other. A directory
that still holds a hidden file is not empty, so it cannot be removed.

Rules go by name. They cannot cover a copy of a file, its earlier versions in
git's history, or a hard link that existed before the mount. They hold in the
view only: a bare *stage mount* does not stop a program from reaching the
workspace by another path, and *stage run* does.

# EXAMPLES

Keep an agent off the tests, and be asked before it touches deployment:

```
stage watch                                        # in one terminal
stage run --readonly /tests --ask /deploy -- claude
```

Draw a policy from a run that went well, and hold the next to it:

```
stage policy suggest > ~/policy.json
stage run --policy ~/policy.json -- make test
```

# SEE ALSO

*stage*(1), *stage-report*(1), *stage-mount*(1), *stage-run*(1),
*stage-apply*(1), *gitignore*(5)

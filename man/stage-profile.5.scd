stage-profile(5)

# NAME

stage-profile - the options for an agent, and your defaults for every run

# SYNOPSIS

*stage profile show* [*--json*] [_NAME_]

_$XDG_CONFIG_HOME/stage/config.json_++
_$XDG_CONFIG_HOME/stage/profiles/NAME.json_

# DESCRIPTION

*stage run* takes the profile that *--profile* names, else the one that is named
as the command is. *aider*, *amp*, *claude*, *cline*, *codex*, *copilot*,
*gemini*, *goose*, *opencode* and *qwen* are built in; _docs/agents.md_ says what
each does. A profile of your own replaces the built-in one of its name, unless
it extends it:

```
{
  "extends": "claude",
  "allow_host": ["@npm"],
  "args": ["--model", "opus"]
}
```

_config.json_ has the same keys, for every command of *run* and *race*:

```
{
  "timeout": "4h",
  "workspaces": {
    "~/src/shop": {"base": "HEAD", "forward": 5432},
    "~/scratch/*": {"net": "host"}
  }
}
```

Options are taken in this order: the built-in profile, _config.json_, its
sections for the workspace, your own profile, the flags. A later one adds to a
list and replaces any other value. *null* drops the earlier values of a key. One
value stands for a list of one. Comments, trailing commas, key case and
encodings are taken as in a policy file.

These files are yours, so they may widen the sandbox, which a workspace's
_.stage.json_ may not. A command cannot change them for real: a *--rw* path
above them leaves them read-only, one that names them is refused, and in a
workspace they are guarded.

# PROFILE SHOW

Lists the options in force for the agent _NAME_ in this workspace, each with its
file and line. Without _NAME_ it lists those of a command that has no profile.
A variable is listed only if it is set, and never with a secret value.

*--json*
	Print *profile*, *profiles* (every name) and *options*, each with *key*,
	*value*, *source*, *line* and *when* (what it asks of the command line).

# KEYS

A path starts with _/_, _~/_, _$VARIABLE/_ or _${VARIABLE:-DEFAULT}/_. One whose
variable is unset is passed over, and so is an *ro* or *rw* path that does not
exist. The name of a variable to pass on may hold _\*_.

## The sandbox

*isolation*, *net*, *allow_host*, *env*, *inherit_env*, *ro*, *rw*, *hide*, *timeout*, *limit*, *publish*, *forward*, *ssh_agent*
	As the flags of *stage-run*(1). *env* and *limit* may be objects. A host may
	hold one _${VARIABLE}_ or _${VARIABLE:-DEFAULT}_. *"net": "none"* closes the
	hosts of the files before it.

*base_url*
	Variables to pass on, whose URL's host and port are allowed too. With *--net*
	they are not, nor is a link-local address; a warning then names the host as
	refused. So it does for any other variable passed whose name ends in
	_BASE_URL_, _API_BASE_, _API_URL_ or _ENDPOINT_.

*reads_env*
	Variables that the agent reads. A warning names those that are set and not
	passed on.

*background_host*
	Hosts that the agent calls by itself and does not need. They stay closed, and
	the summary lists them apart from the other refusals.

## The command

*args*
	Words to put after the command's first. An object stands for its JSON. Those
	of _config.json_ go only to a command that has a profile.

*program*
	The names of the agent's program. If a file has this key, any other command
	that is run with it, such as a shell, gets neither its *args* nor its *hook*.

*files*
	An object of paths in *$HOME* and their contents: a text, a list of lines, or
	an object that stands for its JSON. Each is put into the stage's home, unless
	the real home has such a file.

*when*
	Blocks of keys that count under a condition, every part of which must hold.
	*set*: one of these variables is set, and not to _0_ or _false_. *given*: the
	command line has one of these words. *not_given*: it has none. *confined*:
	*true*, the isolation is not *none*.

```
"when": [{"given": "-p", "confined": true, "args": ["--yes"]}]
```

*hook*
	A block like those, which has the agent run *stage hook* after each step. It
	does not count under *landlock* before Linux 7.1, where that cannot work.

*checkpoints*
	*false* leaves the hook out, as *--no-checkpoints* does.

## The agent's own files

Whatever else it writes in *$HOME* stays in the stage, so a change to its
settings, hooks or MCP servers never reaches the real home.

*keep*
	Paths in *$HOME* that hold conversations, and are written to the real home.
	A directory ends in _/_, and a name may hold _\*_. Only plain files and
	directories go there, and a SQLite database only when the run ends.

*keep_checks*
	An object of kept SQLite databases that hold settings too, each with the SQL
	queries that find those. If one finds a row that the real database lacks, or
	there is a new trigger or view, the database stays in the stage with a warning.

*login*
	Files in *$HOME* that hold a login and nothing else. One that is rewritten
	replaces the real one at once, and the lock beside it is shared with other runs
	and with the agent outside. See _docs/home.md_.

*login_refuses*
	Texts that mark a login file as more than a login, and keep it in the stage.

*login_keys*
	An object of JSON files, each with the keys that hold a login among its
	settings. When a run ends, a new value of one replaces the value in the real
	file. A key is names with dots between them, where _\*_ is any name.

*secret*
	Other files and directories with tokens. These and the logins, of the
	built-in profiles and of those in _profiles/_, are hidden from every other
	command, as is each name that starts with one.

*secret_if*
	An object of files of settings, each with the texts that make it a *secret* if
	the real one holds any.

*answers*
	An object of JSON or TOML files, each with the keys that hold the answers to
	first-run questions. One given in a stage is remembered, and filled in for
	each stage that lacks it. It never reaches the real home. An answer about a
	directory counts only in the workspace that holds it.

## Other keys

*extends*
	Profiles to start from, by name or by a path from this file. A file's own name
	means the built-in profile.

*description*, *note*
	For people. The note is shown at the start of a run.

*base*
	In _config.json_: what *run* gives a new stage without *--base*. *live*, *now*
	or a revision; see *stage-branch*(1).

*workspaces*
	In _config.json_: an object of workspaces' paths, each with keys that count
	there alone. _\*_ stands for part of one name.

# FILES

_PREFIX_/share/stage/profiles
	Copies of the built-in profiles.

_$STAGE_HOME/answers.json_
	The remembered answers. Remove it to be asked again.

# SEE ALSO

*stage*(1), *stage-run*(1), *stage-policy*(5)

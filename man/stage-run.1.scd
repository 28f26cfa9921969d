stage-run(1)

# NAME

stage-run - run a command in a sandbox, race several, and keep the record

# SYNOPSIS

*stage run* [_OPTIONS_] [[*--*] _CMD_...]

*stage race* *--try* _NAME_=_CMD_... *--check* _CMD_ [_OPTIONS_]

*stage bundle* [*--json*] [_RUN_]++
*stage bundle* *--verify* _FILE_

*stage doctor* [*--json*]

# RUN

*stage run* mounts the stage, runs _CMD_ (else *$SHELL*) with the view at the
workspace's own path, and unmounts. It creates the stage on first use. Whether
the command succeeds, fails, is killed or times out, its changes stay staged,
and the run ends with a checkpoint. Nothing that it started outlives it.

Options go before _CMD_: every word after its name is the command's own.

By default the command finds:

the workspace
	Its view. The outside git directory of a linked worktree or a submodule is
	staged with it.

the system
	Read-only. _/run_, the host's sockets, the state directory and other views
	are hidden, but for the programs on *PATH*. _/tmp_ is the stage's own,
	and lasts while it is mounted.

*$HOME*
	Readable, less keys, cloud credentials, other agents' logins, and the tokens
	in files such as _~/.npmrc_. Writes go to a layer of the stage that later runs
	see and *apply* never touches; only an agent's login and conversations reach
	the real home. Other projects under *$HOME* are in that layer too, as is the
	repository above a workspace that is one of its subdirectories: see *--also*,
	and _docs/home.md_.

the environment
	*COLORTERM*, *HOME*, *LANG*, *LC_ALL*, *LC_CTYPE*, *LOGNAME*, *PATH*,
	*SHELL*, *TERM* and *USER*.

the network
	A loopback of its own, and nothing else.

The terminal, its size, Ctrl-C, Ctrl-Z, pipes and signals pass through. Output
that does not go to a terminal is also captured for the bundle, up to 1 MiB a
stream. A file on standard input arrives through a pipe, and no descriptor but
the standard three is passed on. Inside, *stage checkpoint* and *stage hook*
work, on the run's own stage; every other verb is refused, and so is a *-s* or
*-C* that means another stage.

A summary on standard error says how the run ended, what the stage holds, which
rules were hit, what was refused or warned of in *$HOME*, which hosts were
refused, which other projects were changed, and what to type next. If the
command fails, the run names what was hidden from it and the flag that shows it,
also with *-q*.

*--also* _DIR_
	Stage another directory too, as the stage of the same name in that workspace
	and under its policy: *stage -C* _DIR_ *diff*. What earlier runs changed there
	through *$HOME* is moved into that stage first, so *stage run --also* _DIR_
	*-- true* gets such work out. May be repeated; needs *namespace* isolation.

*--bundle* _FILE_
	Write the run's bundle there too, also if the command could not be started.

*--otlp* _URL_|*env*, *--otlp-wait* _DURATION_
	Send the run's events to an OpenTelemetry collector. See *stage-otlp*(7).

*-b*, *--branch* _NAME_, *--base* _REV_|*now*, *--pin* _PATH_
	Pin the base of a new stage, so that your own edits do not show. *race* takes
	the last two. See *stage-branch*(1).

*--rm*
	Use an empty stage, and remove it afterwards. With *-s* _NAME_, use a fork
	of that stage, which stays as it is. *stage gc* clears what a crash left.

*--join*
	Share the stage with the run or the mount that is using it; *-s* implies it.
	Policy, *--mode*, *--observe* and the paths hidden in *$HOME* must be the
	same. The runs see each other's files and _/tmp_, and share their counters.

*-q*, *--quiet*
	Print nothing but warnings and errors.

# SANDBOX OPTIONS

For *run* and *race*. An option that the level of isolation cannot honour is
refused before anything starts.

*--isolation* namespace|landlock|none
	It never falls back by itself. _docs/security.md_ says what each promises.

	*namespace*, the default, gives the command its own mount, pid, ipc and
	network namespaces through bubblewrap, and no capabilities.

	*landlock* is for machines that forbid user namespaces, and needs Linux 6.2.
	The view stays at its mount path, and *$HOME* and *$TMPDIR* name the stage's
	own. It refuses *--allow-host*, *--publish*, *--forward*,
	*--limit procs* and *--rw* inside the
	workspace. A program that makes terminals needs *--rw /dev/ptmx --rw
	/dev/pts*, and one that shares memory *--rw /dev/shm*.

	*none* starts the command in the view, with the same variables as
	*landlock*, and confines nothing. It also refuses *--net none*, *--ro* and
	*--hide*.

*--profile* _NAME_
	An agent's options; see PROFILES. _NAME_ may be the path of a file, or
	*none*. Without it, the profile that is named as _CMD_ is.

*--no-checkpoints*
	Leave out the profile's hook, which checkpoints each step of the agent.

*--allow-host* _HOST_[:_PORT_], *--publish* [_HOST_PORT_:]_PORT_, *--forward* [_HOST_:]_PORT_, *--ssh-agent*
	Let the command reach a host, or a set such as _@npm_; open a server inside
	from the host; reach a port of the host; lend your ssh agent. See
	*stage-network*(1), also for *stage allow*, *stage port* and *stage exec*.

*--net* none|host
	No network but what the flags above open, not even a profile's hosts; or all
	of the host's, unobserved.

*--env* _KEY_[=_VALUE_]
	Pass on a variable, or set it.

*--inherit-env*
	Pass on the whole environment. With or without it, git's settings that sign
	commits and tags are turned off; see *stage-land*(1).

*--ro* _PATH_
	Show a path of the host, read-only: one under _/tmp_, say, or _~/.aws_. In
	the workspace it adds a *readonly* rule.

*--rw* _PATH_
	Let the command change a path of the host, or connect to a socket there.
	Those changes are real at once: they are neither staged nor counted.

*--hide* _PATH_
	Hide a path. In the workspace it adds a *deny* rule.

*--put* _NAME_=_FILE_
	Copy _FILE_ into the view before the start, as a staged change. _NAME_ is
	relative to the workspace, holds no _.._ and leads through no symlink.

*--timeout* _TIME_
	Send SIGTERM after this long (_90_, _500ms_, _10m_, _2h_), and SIGKILL two
	seconds later.

*--limit* memory|cpu|files|procs=_N_
	For each process: the size of its data (_2G_), its seconds of CPU time, its
	open files. For the whole sandbox: processes and threads. The kernel exempts
	root from *procs*, so for root it is refused. Before Linux 5.14, *procs*
	counts your processes outside the sandbox too.

Both verbs also take the view's options, *--mode*, *--observe*, *--max-size* and
*--allow-other* (see *stage-mount*(1)), and the policy's, *--policy*, *--deny*,
*--ask*, *--readonly*, *--warn*, *--allow*, *--guard* and *--no-default-policy*
(see *stage-policy*(5)).

# PROFILES

A profile holds the options for one agent: its hosts, variables, login and
conversations, the arguments that it cannot work without, and the hook that
checkpoints each step. *aider*, *amp*, *claude*, *cline*, *codex*, *copilot*,
*gemini*, *goose*, *opencode* and *qwen* are built in. A line at the start of a
run says what the profile opens and adds, and *stage profile show* lists it all.
_$XDG_CONFIG_HOME/stage/config.json_ gives defaults for every run. Flags add to
their lists and replace their other values. See *stage-profile*(5).

# RACE

*stage race* forks the stage once for each *--try*, and runs each command in its
fork with _/bin/sh_, in the sandbox and without input. Then it runs the check in
a throwaway fork of each result. So a candidate's exit code decides nothing, and
the check leaves no file in a result. *--readonly tests* keeps the candidates
off the tests. The first word of a candidate's command picks its profile; the
check gets only the defaults of _config.json_.

```
stage race --readonly tests --check 'make test' \\
    --try a='claude -p "fix the parser"' --try b='codex exec "fix the parser"'
stage -s a diff
stage -s a apply
```

It prints a table, keeps the forks that passed, and applies nothing. A fork has
its candidate's name, with a number added if that is taken. Ctrl-C ends every
run and removes the forks that have not passed.

*--try* _NAME_=_CMD_
	A candidate.

*--check* _CMD_
	The command that exits with 0 on a right result.

*--jobs* _N_
	How many candidates run at once; else all of them.

*--keep*
	Keep the forks that fail too.

*--json*
	Print *candidates*, *winners*, *interrupted*, *source_unchanged* and
	*source*. A candidate has *name*, *command*, *passed*, *kept*, *stage*,
	*changed_files* and *check*; it and its check each have *exit_code*,
	*error*, *duration_ms*, *rule_hits*, *run_id*, *bundle_sha256* and *output*
	(the end of what was captured). *source_unchanged* compares, before and
	after, the bytes of the stage's changes and the names, modes, sizes and
	times of the workspace's files outside _.git_.

# BUNDLE

*stage bundle* prints the record of the last run, or of _RUN_, as JSON: the
command and how it ended, the changes with a *sha256* for each file up to 4 GiB,
the counters, the traffic of each host, the confinement that was intended
(*executor_plan*) and the one that was confirmed from inside
(*executor_observations*). _docs/run-bundle.schema.json_ describes every key.

*run.dispatched* is false if the command never started. A bundle names
environment variables and never holds their values: in captured output, a value
of six bytes or more that *--env* or a profile passed is replaced by _${KEY}_.
The bundle of a mount, or of a run that was killed with SIGKILL, is drawn up
afterwards and says nothing of confinement.

*--verify* _FILE_
	Check that *record_sha256* is the SHA-256 of the rest of the bundle, with
	its keys sorted and no white space. _-_ is standard input. This shows
	that a copy was not edited in passing; it is no signature.

# DOCTOR

*stage doctor* says of each prerequisite whether it is there, with the remedy if
not. It mounts an empty view for a moment, and tells from the kernel's handshake
which of the speed levers are on.

*--json*
	Print *ok*, *checks* (each with *name*, *found*, *required*, *needed_for*,
	*detail* and *remedy*) and *levers* (*name*, *on*, *detail*).

# EXIT STATUS

*run* exits with its command's code, or:

[[ 124
:< the timeout passed
|  125
:  *stage* itself failed, wrong usage and policy included; then, and only then, it prints a line that starts _stage: fatal:_
|  126
:  the command cannot be executed
|  127
:  the command was not found
|  128+N
:  signal N ended the command

*race* exits with 0 if a candidate passed, 1 if none did, 2 for wrong usage and
128+N if signal N interrupted it. *bundle --verify* exits with 1 for a bundle
that was changed, and *doctor* if something required is missing.

# ENVIRONMENT

*SHELL*
	The command, if none is given.

*XDG_CONFIG_HOME*
	Where your profiles and _config.json_ are; else _~/.config_.

Set for the command:

*STAGE_CHECKPOINT_SOCKET*
	The socket that *checkpoint* and *hook* use. It can do nothing else.

*STAGE_SANDBOX*
	The stage's name, a colon, and the path of its view as the command sees it.

*HTTP_PROXY*, *HTTPS_PROXY*, *ALL_PROXY*, *NO_PROXY*, *SSH_AUTH_SOCK*
	See *stage-network*(1).

*PATH*
	Gains a last directory that holds *stage*, if it does not lead there yet.

# FILES

_PREFIX_/share/stage/profiles
	Copies of the built-in profiles, to start your own from.

# SEE ALSO

*stage*(1), *stage-network*(1), *stage-mount*(1), *stage-history*(1), *stage-policy*(5),
*stage-profile*(5), *bwrap*(1), *landlock*(7)

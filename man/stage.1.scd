stage(1)

# NAME

stage - let a program work in a directory while nothing in it changes

# SYNOPSIS

*stage* [*-C* _DIR_] [*-s* _NAME_ | *--new*] [*--color* _WHEN_] _VERB_ [_OPTIONS_]

# DESCRIPTION

*stage* gives a coding agent, or any command, a view of a directory. The view
behaves like the directory itself, but every write is kept aside and every
access is checked against a policy and counted. Review the result, then apply
it or discard it.

```
cd project
stage run -- claude
stage status
stage diff
stage apply
```

# WORDS

workspace
	Your real directory. Only *apply*, *land* and *undo* write to it.

stage
	A named, lasting set of changes over one workspace, with its checkpoints
	and what was observed.

view
	The mounted file system: the base with the stage on top.

base
	What shows wherever the stage has changed nothing. It is the live workspace,
	with your own edits, unless *-b* or *--base* has pinned it. See
	*stage-branch*(1).

run
	One *stage run*, or one *stage mount* up to its unmount. A bare *mount*
	confines nobody: only *run* stops a program from reaching the workspace by
	another path.

# OPTIONS

These go before or after the verb. Inside a view, that view picks the workspace
and the stage, unless the options are given.

*-C* _DIR_
	The workspace. Without it: the nearest ancestor of the current directory
	that has a stage, looking no higher than the git top level and never
	picking $HOME from below; else the git top level; else the current
	directory.

*-s* _NAME_
	The stage; else $STAGE_NAME, else "default". *run* and *mount* create it on
	first use. A name has up to 100 letters, digits, "-", "\_" and single dots.

*--new*
	Make a stage with a fresh name.

*--color* auto|always|never
	When to use colour. The default, auto, uses it on a terminal.

*-h*, *--help*
	List the verbs, or a verb's options.

*--version*
	Print the version.

A _PATH_ is relative to the current directory, as in git, or to the workspace
with *-C*. A directory covers what is under it. A _PATH_ that matches no change
is an error.

Results go to standard output and messages to standard error. Verbs that list
things take *--json*. Colour, pager and progress appear only on a terminal.

# VERBS

## Work in a view

*run* [*--* _CMD_...]
	Run a command in a sandbox, with the view at the workspace's own path. See
	*stage-run*(1).

*exec* [*--* _CMD_...], *port* [_PORT_], *allow* [_HOST_...]
	Enter the sandbox of a live run; open a server in it from the host; let it
	reach a host. See *stage-network*(1).

*mount* [_DIR_], *unmount*
	Mount the view for programs outside a sandbox; save all and unmount it. See
	*stage-mount*(1).

*race* *--try* _NAME_=_CMD_... *--check* _CMD_
	Run each command in a fork of its own, and judge each by the check. See
	*stage-run*(1).

## Review

See *stage-review*(1).

*status*
	The changes, conflicts, guarded changes and rule hits, on one screen.

*diff* [_PATH_...]
	The changes as a patch that *git apply* accepts.

*difftool* [_PATH_...]
	The changes in your git difftool, where you can also fix them.

*edit* _PATH_..., *path*
	Open staged files in your editor; print the path of the view.

*show* _PATH_
	A staged file's bytes.

*export* [_PATH_...] *-o* _FILE_
	The added and changed files as a tar archive.

## Apply

See *stage-apply*(1).

*apply* [_PATH_...]
	Move changes into the workspace: all that was selected, or nothing.

*land* [_BRANCH_]
	Put the stage's commits in the repository as a branch. See *stage-land*(1).

*discard* [_PATH_...]
	Drop changes.

*undo*
	Take back the last *apply*, *land*, *sync*, *discard* or *restore*.

## Go back, or branch

See *stage-history*(1).

*checkpoint* [_LABEL_]
	Name this moment.

*log*
	List runs and checkpoints.

*sync*
	Move a pinned stage to a newer base. See *stage-branch*(1).

*restore* _REF_
	Go back to a checkpoint, given by label or id.

*fork* _NAME_
	Make a new stage that starts as this one is.

*hook*
	Checkpoint from an agent's hook.

## Observe

*report* [_PATH_...]
	What was read, changed and refused. See *stage-report*(1).

*watch*
	Follow events as they happen, and answer for "ask" rules and refused hosts.
	See *stage-report*(1).

*profile show* [_NAME_]
	The options in force for an agent, and where each came from. See
	*stage-profile*(5).

*policy show*, *policy check* _PATH_..., *policy suggest*
	The rules in force; the verdict for a path; a policy drawn from what was
	observed. See *stage-report*(1) and *stage-policy*(5).

*bundle* [_RUN_]
	The record of a run, as JSON. See *stage-run*(1).

## Manage

*list*, *rename* _NEW_, *move* _OLD_DIR_, *rm* _NAME_..., *gc*, *verify*
	List the stages; rename one; follow a moved workspace; remove stages; free what nothing refers to. See
	*stage-history*(1).

*pack* *-o* _FILE_, *unpack* _FILE_
	The stage as one file; and back, in another clone. See *stage-pack*(1).

*doctor*
	Check each prerequisite, and name the remedy. See *stage-run*(1).

*complete* *--* _WORD_...
	List what the last word of a command line could become, one candidate a
	line, with a tab before any description: verbs, options, stages,
	checkpoints and changed paths. The completions for bash, zsh and fish call
	it.

# EXIT STATUS

0
	Done, or nothing to do.

1
	An error.

2
	Wrong usage, or an invalid policy.

3
	A conflict stopped it, and nothing was changed.

4
	Applied, but guarded changes are still staged.

5
	Applied, with conflict markers.

6
	A path under the rule of *report --fail-on* was opened, changed or refused.

*run* and *exec* exit with their command's code, or 128+_N_ for signal _N_, or:

124
	The time limit ended the command.

125
	*stage* itself failed, wrong usage and policy included. Then, and only
	then, it prints a line that starts with "stage: fatal: ".

126, 127
	The command cannot be executed, or cannot be found.

# ENVIRONMENT

STAGE_HOME
	Where stages are kept.

STAGE_NAME
	The stage, if *-s* is not given.

XDG_STATE_HOME, XDG_CONFIG_HOME, HOME
	See FILES.

NO_COLOR
	Turns colour off, unless *--color* asks for it.

TERM
	"dumb" turns colour off too.

PAGER
	Shows long output on a terminal.

SHELL
	What *run* starts if it is given no command.

LD_LIBRARY_PATH
	Also holds for the part of *stage* that runs inside the sandbox.

# FILES

$STAGE_HOME, else $XDG_STATE_HOME/stage, else ~/.local/state/stage
	All stages, with mode 0700. It never shows in a view, even if it lies inside
	the workspace. Nothing is written into a workspace to mark it. It must be on a
	local file system: its locks do not work over NFS.

$XDG_CONFIG_HOME/stage/config.json, profiles/
	Your defaults for *run*, and your profiles. See *stage-profile*(5).

$XDG_CONFIG_HOME/stage/policy.json, else ~/.config/stage/policy.json
	Your policy for every workspace.

.stage.json
	A workspace's own policy. It can only tighten the rules.

_PREFIX_/share/stage/apparmor/stage
	The AppArmor profile that *run* needs on Ubuntu 24.04 and later. The .deb
	turns it on; after *meson install*, follow its first lines.

# SEE ALSO

*stage-run*(1), *stage-mount*(1), *stage-review*(1), *stage-apply*(1),
*stage-land*(1), *stage-branch*(1), *stage-history*(1), *stage-report*(1),
*stage-network*(1), *stage-pack*(1), *stage-policy*(5), *stage-profile*(5),
*stage-otlp*(7)

stage-history(1)

# NAME

stage-history - checkpoints, forks, and the space that they take

# SYNOPSIS

*stage checkpoint* [_LABEL_]

*stage log* [*--json*]

*stage restore* _REF_

*stage fork* [*--from* _REF_] [*--base* _REV_|*now*] _NAME_

*stage hook*

*stage list* [*--all*] [*--json*]

*stage rename* _NEW_

*stage move* _OLD_DIR_

*stage rm* [*--force*] _NAME_...

*stage rm* *--clean* [*--older-than* _AGE_]

*stage gc* [*--older-than* _AGE_] [*--undo*] [*--home*] [*-f*|*--force*] [*--all*] [*--json*]

*stage verify* [*--json*] [*--repair*] [*--salvage* _DIR_]

# DESCRIPTION

A checkpoint is a stage's changes at one moment. Each run ends with one.
Checkpoints and forks hold files, not processes. Under a live stage, a file that
it has not changed is the workspace's, as it is now, in every checkpoint and fork.
Those of a pinned stage keep the base that they had.

A _REF_ names a checkpoint by its id, such as "@3"; by its label, whose latest
use counts; or by the id of the run that it ended. The "@" may be left out if no
label is that number. *stage-review*(1) explains the _REF_ _reviewed_.

*stage*(1) has the options that choose the stage.

# CHECKPOINT

Makes a checkpoint and prints its id. It copies no staged data, works on a busy view,
and captures files that are open or mapped. It works inside *stage run*. A
_LABEL_ has up to 1,000 bytes and does not start with "@".

A file that the stage has only moved or given another mode still shows the
workspace's bytes. If git could not give those back, a checkpoint keeps a copy
of up to 32 MiB, which shows once the workspace has lost the file. For a moved
directory that limit is for all such files in it together.

# LOG

Lists runs and checkpoints, oldest first, with the size of the step that led to
each: how many files changed, and the bytes of those that were written.
*stage diff --from* _A_ *--to* _B_ shows a step.

*--json*
	Print an array. Each entry has *id* (null for a run without a checkpoint),
	*kind* ("checkpoint" or "run"), *label* and *time_unix_ms*. A checkpoint has
	*changed_files*, *changed_in_git* and *size_bytes*. A run has *run*, with
	*id*, *kind*, *command*, *state* and *exit_code*.

# RESTORE

Brings the stage back to a checkpoint. A mounted view follows at once. It first
makes a checkpoint of where the stage stands, and later checkpoints stay, so
nothing is lost; *stage undo* takes it back. The workspace is not touched.

# FORK

Makes the stage _NAME_, which starts as this one is, with its checkpoints and
its *guard* rules. The two share data, yet no write in one shows in the other,
and either can be removed. Counters, undo history and the sandbox's layer over
$HOME are not forked. The point where they part is a checkpoint in both.

A fork is also the remedy for a damaged journal. The new stage is sound, and
holds the checkpoints from before the damage and every change that is readable.
Files whose directory was lost are put in _lost+found_.

*--from* _REF_
	Start at that checkpoint instead of the present.

*--base* _REV_|*now*, *--pin* _PATH_
	Move the fork to that base: see *stage-branch*(1). The fork of a live stage
	then has none of its checkpoints.

# HOOK

Reads the JSON that an agent gives a hook, and makes a checkpoint
labelled with the tool and its command or file. A step that changed nothing adds
none, and neither does a new time, a temporary file or a refreshed git index. It
works inside *stage run*, does nothing where there is no stage, prints nothing
on standard output, and never exits 2, which agents take as "block".

In *stage run*, the agent's profile sets the hook up; see *stage-profile*(5). On
a mounted view, do so yourself. For Claude Code, in _~/.claude/settings.json_:

```
{
  "hooks": {
    "PostToolUse": [
      {"hooks": [{"type": "command", "command": "stage hook"}]}
    ],
    "PostToolUseFailure": [
      {"hooks": [{"type": "command", "command": "stage hook"}]}
    ]
  }
}
```

For Codex, put the same without "PostToolUseFailure" in _~/.codex/hooks.json_.
Codex skips a new hook until you trust it: do so once with */hooks*, outside the
sandbox.

# LIST

Lists the workspace's stages, each with its branch and base; its latest command, and
whether that runs, waits or how it ended; its changed files, with git and ignored
files apart; its size; the time since anything happened in it; and the label of its
last checkpoint. Data that forks share counts in the size of each.

A run waits for an answer while *stage watch* shows a question of its. It waits for
you from a *hook* at the end of the agent's turn, such as "Stop", until the next hook.
The profile of Claude Code sets those hooks; for another agent, add them to its settings.

*--all*
	The stages of every workspace.

*--json*
	Print an array. Each entry has *name*, *state* ("staged", "clean" or
	"unreadable"), *target*, *upper*, *changed_files* and *base* (as in *stage
	status --json*), *changes* (*files*, *ignored*, *in_git* and *in_home*), *size_bytes*,
	*mounted*, *mount_point*, *running*, *waiting*, *command*, *exit_code*,
	*last_step* and *updated_unix_ms*, and *problem* if there is one.

# RENAME AND MOVE

*rename* gives an unmounted stage another name. A git branch in it keeps its own.

Stages belong to a path. After you have moved a project, *stage status* there finds
its stages by the directory's inode number and birth time, and *move* _OLD_DIR_ takes
them all over. None may be mounted, and the new path must have none of its own.

If another directory takes the old path, each verb there warns that the stages were
not made in it, unless it has a commit that they were made on, as a new clone does.
To keep them there even so: *stage move .*

# RM

Removes each named stage that it can, with its checkpoints, reports and undo history, and frees the
data that only it needed. A mounted stage is refused. It cannot be undone.

It also refuses, with exit code 1, a stage that has changes, and one whose undo
history holds the only copy of something. Then it names the paths:

- a file of yours that an apply replaced or deleted, unless git has that version, or its edits were merged or are still in the file;
- commits that an apply left without a ref or a reflog;
- files and commits of the stage's that *discard*, *restore* or *--on-conflict workspace* dropped, unless the workspace or git has them.

Commits that have landed, and the files that they hold, do not count as changes.
If such a stage has nothing else but git-ignored files, *rm* names those and
removes it.

It refuses too if the layer over *$HOME* holds work in another project, or a
conversation from a run without the agent's profile, and says how to get that
out. Other files there that are not hidden are named as they go. Even with
*--force*, the logins and conversations of a profile are first carried to the
real home, or set aside in the state directory.

Files that an interrupted apply has set aside outlast the last stage, and *rm*
says where they are.

*-f*, *--force*
	Remove it even if something is lost with it, or it cannot be read.

*--clean*
	Remove each stage that is not in use and holds nothing: no change, ignored
	or not, and no only copy.

*--older-than* _AGE_
	With *--clean*, only those in which nothing has happened for that long.

# GC

Frees the data and the bases that no stage, checkpoint or undo entry of the workspace refers
to, and says how much. It also clears what a crash left, such as the throwaway
stage of a killed *stage run --rm*. It is safe beside running stages, and when
killed. On a full disk it uses room that each stage has set aside.

It then lists what each stage still holds, by holder and with the command that
frees it: undo, checkpoints, the layer over *$HOME*, the records of runs, a pinned
base and the staged changes. Data that several hold counts once. A run's summary points here
once a stage holds 1 GiB, or 100 MiB besides its changes.

Small files that were written during a mount are freed only after its unmount. If
another command keeps reading data, as *stage diff* in a pager does, *gc* says
so and frees none. If some stage's journal is damaged or of a newer format, it
fails and frees none.

*--older-than* _AGE_
	First remove the checkpoints that are older, but for those that *undo*
	needs. _AGE_ is as "90s", "30m", "12h", "7d" or "2w". It covers every stage
	of the workspace, unless *-s* names one. Older runs go too, with their
	bundles, counters and events; the ledger of applies stays.

*--undo*
	First forget all that *undo* could take back, in the same stages. If that is
	the only copy of a file's version, it fails unless *-f* or *--force* is given.

*--home*
	First empty the layer over *$HOME* in the same stages, which must not be in
	use. All that runs wrote there is lost, but for the logins and conversations
	of a profile. If it holds work in another project, it takes *--force*.

*--all*
	In every workspace.

*--json*
	Print an object with *freed_bytes*, *removed_checkpoints*, *removed_stages*,
	*removed_runs*, *removed_undo_entries*, *complete* and *held*. That is an
	array with *name*, *target*, *changes_bytes*, *undo_bytes*,
	*checkpoints_bytes*, *home_bytes*, *records_bytes* and *base_bytes* for each
	stage.

# VERIFY

Reads all that the stage has stored, checks it against its checksums, and names
each path that is damaged: in the stage, its home layer, a checkpoint, the undo
history or a pinned base. It exits 1 if there is any.

Damaged bytes are never shown or applied: a read in the view fails with EIO,
*diff* leaves the file out and says so, and *apply* and *export* refuse it. The
other paths can still be named to them, and *discard* gives up the damaged one.
*status* lists damaged files among the conflicts, but reads only some of the
large and the ignored ones. Bytes that were stored in format 1 have no checksums.

*--json*
	Print "name", "sound", "files" and "damage". Each item of that has "part",
	"problem" and, unless the whole part is affected, "path".

*--repair*
	Go on with what is readable of a damaged journal, as *apply* _PATH_ does by
	itself. Some changes may then be missing, or be older versions. The old
	journal is kept in the stage's directory under _damaged/_, and *gc* frees
	no data from before the repair until you delete that. The stage must not be
	mounted. The guard rules and the manifest of a pinned base are stored twice,
	and verbs read whichever copy is sound; this also restores the other.

*--salvage* _DIR_
	Write what is left of each damaged large file into the new directory _DIR_,
	with zeros for what is lost.

The stage holds only what it wrote to a workspace file of more than 32 MiB, and
a hard link to the rest. You may delete, replace or rename that file. While a
stage of the workspace is mounted you may also write to it: your program waits
until the file has been copied. If you write to it in place while none is, the
staged version loses those parts, and counts as damaged.

# ENVIRONMENT

*STAGE_CHECKPOINT_SOCKET*
	Set inside *stage run*: the socket through which *checkpoint* and *hook*
	reach the stage. It can do nothing else.

# EXIT STATUS

0 if done; 1 for an error; 2 for wrong usage, for which *hook* exits 1.

# SEE ALSO

*stage*(1), *stage-review*(1), *stage-apply*(1), *stage-run*(1)

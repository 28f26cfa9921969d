stage-branch(1)

# NAME

stage-branch - stages that hold still: branch stages, pinned bases and sync

# SYNOPSIS

*stage run* *-b* _NAME_ [*--base* _REV_|*now*] [*--pin* _PATH_]... [[*--*] _CMD_...]

*stage mount* *-b* _NAME_ [*--base* _REV_|*now*] [*--pin* _PATH_]... [_DIR_]

*stage sync* [*--onto* _REV_|*now*] [*--on-conflict* _HOW_] [*--json*]

# DESCRIPTION

A stage's _base_ is what its view shows wherever the stage has changed nothing.
It is the live workspace, unless the stage was made with *-b* or *--base*. Then
it is _pinned_: nothing that you do in the workspace shows in the view, be it an
edit, a checkout, a rebase or *git gc --prune=now*.

```
stage run -b parser -- claude
stage -s parser sync
stage -s parser land
```

Files that git ignores, such as _node_modules_, _.env_ and a build, go on showing
from the workspace. One that you change after the pin shows with a time before
that of every source, so a build in the view makes it again.

Git in the view works on a copy of the repository. It has your branches, tags
and configuration as they were at the pin, or at the last *sync*.

*stage-land*(1) has *land* and *apply --rebase*, which bring commits to your
repository. A plain *apply* merges only the files, from the base, and leaves your
branch and index alone. The view stays as it is, and what was applied, or
given up by *--on-conflict workspace*, is no longer listed.

# MAKING ONE

For *run* and *mount*. *fork* and *race* take *--base* and *--pin*, and move the
forks' work to that base as *sync* does; a conflict makes nothing.

*-b*, *--branch* _NAME_
	Make the stage _NAME_, or resume it, with a new git branch _NAME_ checked
	out in the view. Your repository has no such branch until *land*. The base
	is HEAD unless *--base* is given. A "/" in the branch's name is a "-" in the
	stage's, and *-s* gives the stage another name altogether.

*--base* _REV_
	The tracked files of that commit, with its submodules and your sparse
	checkout. Your uncommitted and untracked files, your index and your stashes
	do not show. Without *-b*, HEAD is detached.

*--base now*
	The workspace as it is at this moment, with your uncommitted work and your
	index. It needs no git. Each file that git does not have is copied, once
	for all stages.

*--base live*
	No pinned base, whatever *base* in your _config.json_ says; see
	*stage-profile*(5).

*--pin* _PATH_
	Hold this ignored file or directory still too, by copying it.

A revision that does not exist, a branch that git refuses or that exists, and a
base that contradicts the stage's own are errors, and nothing is made.

# SYNC

Moves the stage to a new base, while it is in use or not. It replays the commits
of the branch that the view is on, as *git rebase --autostash* would, and drops
those that the new base has already. What was added to the index and what was
only edited stay so. Stashes, tags and other branches of the stage's stay as they
are, and the rest of the refs become yours.

It all happens in one pause of the view, after waiting up to 3 seconds for git
commands there to end. Each file that gets other bytes gets the present time, and
watchers hear of it. The checkpoint "before sync" holds where the stage stood,
and *stage undo* goes back to it. Replaying commits needs git 2.38.

*--onto* _REV_|*now*
	The new base. The default is the workspace's HEAD, or *now* without git.

*--on-conflict* stop|markers|stage|workspace
	With *stop*, the default, a conflict changes nothing. With *markers*, the
	replayed commits keep the stage's lines, and the file in the view has both
	sides between markers, for the agent to settle and commit. *stage* and
	*workspace* take that side; the latter means the new base.

	No side can be taken where one has a file and the other a directory, or
	where both have moved a submodule. A merge, rebase or bisection that is
	under way in the view stops a sync too.

*--json*
	Print an object with *state* ("synced" or "conflict"), *exit_code*, *base*
	(as in *stage status --json*), *checkpoint*, the counts *replayed* and
	*dropped*, the paths *merged* and *markers*, and *conflicts*, each with
	*path* and *conflict_reason*.

# EXIT STATUS

For *sync*: 0 if done; 1 for an error, as for a live stage; 2 for wrong usage; 3
if a conflict changed nothing; 5 if it left markers.

# SEE ALSO

*stage*(1), *stage-run*(1), *stage-mount*(1), *stage-apply*(1), *stage-land*(1),
*stage-history*(1)

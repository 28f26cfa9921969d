stage-apply(1)

# NAME

stage-apply, stage-discard, stage-undo - move changes into the workspace, drop them, or take either back

# SYNOPSIS

*stage apply* [_OPTIONS_] [_PATH_...]

*stage discard* [*-p* | *--home*] [_PATH_...]

*stage undo* [*--keep-times*]

# DESCRIPTION

*apply* and *undo* are the only verbs that write to the work tree. All three
work on a view that is mounted and busy: open files keep working, and what is
written meanwhile stays staged. *stage*(1) describes the options that choose the
stage.

A _PATH_ is relative to the current directory, or to the workspace with *-C*. A
directory covers what is under it, and no _PATH_ covers everything. A _PATH_
that matches no change is an error.

# APPLY

*stage apply* moves all of the selected changes into the workspace, or none.
They then leave the stage.

- Either name of a rename selects all of it, with its chain or cycle and the
  directories that it needs. A renamed directory goes whole, and so do the names
  of a hard link.
- What git ignores stays staged unless it is named, is under an ignored
  directory that is named, or is in a directory whose deletion or rename is
  applied. The ignore rules are the workspace's.
- A guarded path (see *stage-policy*(5)) stays staged unless it is named
  exactly, and so does whatever cannot be applied without it.
- Where the workspace has changed too, text is merged three ways. What does not
  merge is a conflict. *stage status* shows conflicts ahead of time.
- *.git* goes as a unit, with a full apply or when any of it is named; see
  *GIT*.

*-p*, *--patch*
	Choose hunk by hunk; see *CHOOSING HUNKS*.

*-n*, *--dry-run*
	List what would be applied, with .git folded to a line, and change nothing.
	The exit code is the one that the apply would have.

*--json*
	Print one object. *state* is *applied*, *would_apply*, *nothing_to_apply*
	or *conflict*. *applied*, *conflicts*, *guarded* and *dropped* are lists of
	changes, as in *stage status --json*; *merged* and *markers* are lists of
	paths; *ignored* is a count. It also has *dry_run*, *exit_code* and *notes*.
	*git* lists, by *directory*, the number of new *commits*, the *checkouts*
	and *refs* that move, each with *before* and *after*, the refs that were
	*set_aside*, and the *commands* that the messages suggest.

*--at* _REF_
	Apply the stage as it was at a checkpoint. What has changed since stays
	staged, and a later checkpoint can be applied next.

*--include-guarded*
	Also apply guarded paths.

*--include-ignored*
	Also apply what git ignores.

*--all*
	Both of those.

*--rebase*
	Replay the stage's commits on your branch, and bring its files along. See
	*stage-land*(1).

*--keep-times*
	Give the files their staged times. Without it, each file whose bytes change
	gets the present time, so that the next build sees it.

*--on-conflict* *stop*|*markers*|*stage*|*workspace*
	*stop*, the default, lists every conflict and changes nothing. *markers*
	writes both versions of the disputed lines into the file; a conflict that is
	not about text still stops the apply. *stage* and *workspace* take that
	side for the disputed lines, or for the whole change where there are no
	lines; either way the change leaves the stage. Even *stage* deletes no
	directory that holds a file the stage never saw.

# DISCARD

*stage discard* drops the selected changes, guarded and ignored ones too, so
that the view shows the workspace there again. Either name of a rename drops all
of it. To discard the deletion of a file brings back its directories. To discard
any of a repository's objects, refs, HEAD or index drops them all, with the
worktrees that the stage has added or removed; the files that its commits
changed stay staged.

*-p*, *--patch*
	Choose hunk by hunk.

*--home*
	Drop changes of the layer over *$HOME* instead; a _PATH_ is then one such as
	_~/.cache_. *undo* does not take that back. Logins and conversations are
	carried to the real home or set aside first, and stay while a run is live.

# DATABASES

A SQLite database and its _-wal_, _-shm_ and _-journal_ are one change: to apply
or discard one is to do so with all. If both sides changed any of them, all are
in conflict, and *--on-conflict* picks a side for all. No apply replaces a
database that a program has open in WAL mode or is using, nor one whose log in
the workspace holds changes that the stage never saw.

# CHOOSING HUNKS

With *-p*, each hunk of a modified text file is offered, and every other change
as a whole. *.git* is left out unless it is named. Answers are read from
standard input, one a line, and nothing happens before the last.

|[ *y*, *n*
:[ take this hunk, or leave it
|  *a*, *d*
:  take, or leave, this and the later hunks of the file
|  *q*
:  leave this and all remaining hunks; those already chosen are taken
|  *s*
:  split this hunk
|  *e*
:  edit this hunk and take the result; for *apply* only
|  *j*, *k*
:  go to the next, or previous, undecided hunk
|  *J*, *K*
:  go to the next, or previous, hunk
|  *g*, */*
:  go to a hunk by its number, or by a regular expression
|  *p*, *?*
:  print the hunk again, or the keys

An edit takes the place of the hunk in the stage too, so no later apply takes it
back. To leave some lines for later, split the hunk instead.

# UNDO

*stage undo* takes back the stage's last *apply*, *land*, *sync*, *discard* or
*restore*; again for the one before. It restores contents, modes, links and xattrs, and
the changes of an undone apply are staged again. Rather than lose a later edit,
in the workspace or in the stage, it names the edit and exits 3. A file whose
old version has been damaged stays as it was applied; the rest is undone, and it
exits 1.

*--keep-times*
	Give the files that come back to the workspace their old times. Without it
	they get the present time, so that the next build sees them.

An entry expires once it is 30 days old, or once there are 20 newer ones. It goes
at the next *apply*, *discard* or *gc*. All go with *stage rm*, which needs *--force*
if they hold the only copy of something.

# GIT

These need your own *git*, which runs with no hooks and no staged configuration.
An apply that takes nothing from a git directory runs none.

- HEAD, its branch and the index go together, and bring the files that the
  commits change. *apply* and *undo* say which checkouts and branches move.
- If you have committed, switched or added to the index meanwhile, your checkout
  keeps all three and gets only the files. A branch that cannot move, or that
  another worktree is on, arrives as *refs/stage/*_NAME_*/*_BRANCH_. The message
  gives a command that merges it.
- A worktree, a submodule, a sparse checkout, a new repository and a merge or
  rebase under way each arrive whole. If any part is guarded, all of it waits.
- If a staged commit or the staged index changes a guarded path, the commits
  wait, until you give *--include-guarded* or name that path exactly.
- No object is deleted, by *undo* either, unless its whole repository is. If a
  ref, a reflog or an index would lack an object, nothing is applied.

# CRASHES

After a kill or a failure at any point, the next *stage* command in that
workspace brings it to wholly before or wholly after, and says which.

# EXIT STATUS

|[ 0
:[ done, or nothing to do
|  1
:  error
|  2
:  wrong usage, or an invalid policy
|  3
:  a conflict, a later edit, a lock of git's or a missing object stopped it;
   nothing was changed
|  4
:  applied, but guarded changes are still staged
|  5
:  applied, with conflict markers; this wins over 4

# ENVIRONMENT

*STAGE_FAULT*
	For tests. _POINT_[*@*_N_][*:stop*] kills, or stops, the command when it
	reaches that point for time number _N_.

*TMPDIR*
	Where staged commits are laid out for a moment, for git to check them,
	and where a hunk is edited.

*VISUAL*, *EDITOR*
	The editor for a hunk: the first that is set, else *vi*.

# SEE ALSO

*stage*(1), *stage-land*(1), *stage-review*(1), *stage-history*(1),
*stage-policy*(5)

stage-land(1)

# NAME

stage-land - put a stage's commits in the repository, as a branch or on top of yours

# SYNOPSIS

*stage land* [_OPTIONS_] [_BRANCH_]

*stage apply --rebase* [_OPTIONS_]

# DESCRIPTION

Both take the commits that the view's HEAD has gained since the stage's base:
all of them, or none. They work for live and pinned stages, mounted or not, and
*stage undo* takes either back. *stage*(1) describes the options that choose the
stage.

They need your own *git*, 2.38 or newer. It runs with your configuration, and
with no hooks and nothing that is staged of git's settings. Each object is
checked before any ref moves. LFS objects come along, and so do the commits that
are recorded of a submodule; those get a ref under *refs/stage/landed* there.

# LAND

*stage land* makes or moves a branch. It changes no file of a work tree, no
index and no HEAD, and the stage keeps its commits.

Without _BRANCH_, it takes the one that this work landed on before, else the one
that the view is on. If the view has a detached HEAD, or a stage other than
*default* is on a branch of yours that is checked out, it takes the stage's name.

Landing again moves the branch forward. If a *sync*, a rebase or an amend has
rewritten what the stage landed, and nobody else has moved the branch, the new
commits replace the old ones.

*-m*, *--message* _MESSAGE_
	First commit what is uncommitted, in the stage, as *git add -A* and *git
	commit* would, but without hooks. Your own uncommitted edits in other files
	stay out of it.

*--rebase*
	Replay the commits on the workspace's HEAD. The stage keeps the originals.

*--sign*
	Sign each commit with the key of your git configuration. Signing is off
	inside *stage run*, where no key is.

*--include-guarded*
	Land even if a commit changes a guarded path; see *stage-policy*(5).

*-f*, *--force*
	Move the branch even if it loses commits. They stay in its reflog.

*-n*, *--dry-run*
	Say what would land, and change nothing. The exit code is the one that the
	landing would have.

*--json*
	Print one object. *state* is *landed*, *would_land*, *up_to_date*,
	*nothing_to_land*, *checked_out*, *would_lose_commits*, *guarded* or
	*conflict*. *branch* was at *before* and is at *commit*; either may be null.
	*commits* and *uncommitted_files* are counts, *lost* lists commits, and
	*guarded* and *conflicts* list paths. It also has *dry_run*, *exit_code* and
	*notes*.

# APPLY --REBASE

*stage apply --rebase* replays the commits on your HEAD, and moves your branch,
index and files to the result. Your uncommitted edits stay uncommitted, and are
merged where the commits change the same file. The stage then goes on from your
new HEAD, and keeps its own uncommitted edits.

It takes *--dry-run*, *--json*, *--include-guarded* and *--on-conflict*, as in
*stage-apply*(1). A conflict marker never goes into a commit: *markers* only
serves where your uncommitted edits are in the way.

# UNDO

The undo of a *land* gives the branch its old value, or deletes it, and takes
back the commit of *-m* unless the stage has gone on from that. It exits 3 if
the branch has been moved or is checked out.

The undo of an *apply --rebase* takes back both your checkout and the stage. It
exits 3 if you have since committed, switched, or edited one of its files.

# EXIT STATUS

|[ 0
:[ done, or nothing to do
|  1
:  error, such as a damaged object or a key that cannot sign
|  2
:  wrong usage, or a name that git does not allow
|  3
:  nothing was changed: a conflict, or a merge or rebase under way; for *land*
   also a branch that is checked out or would lose commits, or a guarded change
|  4
:  *apply --rebase* changed nothing, since a commit changes a guarded path
|  5
:  *apply --rebase* left conflict markers in uncommitted files

# EXAMPLES

```
stage run -b parser -- claude
stage -s parser land -m "Finish the parser" --sign
git push -u origin parser
stage rm parser
```

# SEE ALSO

*stage*(1), *stage-apply*(1), *stage-history*(1), *stage-policy*(5)

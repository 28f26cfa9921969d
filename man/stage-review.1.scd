stage-review(1)

# NAME

stage-review - see what a stage holds: status, diff, difftool, edit, path, show, export

# SYNOPSIS

*stage status* [*--home*] [*--all*] [*--json*]

*stage diff* [*--binary*] [*--commits*] [*--stat* | *--name-status* | *--name-only*]
\[*-w*] [*-U* _N_] [*--word-diff*] [*--exit-code*] [_RANGE_] [_PATH_...]

*stage difftool* [*-d*] [*--tool* _TOOL_] [_RANGE_] [_PATH_...]

*stage edit* _PATH_...

*stage path*

*stage show* [*--at* _REF_] _PATH_

*stage export* *-o* _FILE.tar_ [*--at* _REF_] [_PATH_...]

_RANGE_ is [*--all*] [*--since-review* | *--from* _REF_ | *--against* _STAGE_] [*--to* _REF_]

# DESCRIPTION

These verbs work whether or not the view is mounted, and while it is busy. For
files that hold still, name a checkpoint; *stage-history*(1) explains _REF_.
*stage*(1) has the options that choose the stage.

A _PATH_ is relative to the current directory, or to the workspace with *-C*. A
directory covers what is under it, and either name of a rename selects it. A
_PATH_ that matches no change is an error.

If a stage's journal is damaged, they warn and show what is readable. If its
workspace is gone, name the old path with *-C*: *status*, *diff*, *show* and
*export* then show what the stage itself holds. Where a stage holds nothing, they
name those that do.

# CHANGES

A change is a path whose type, content, mode or xattrs differ between the view
and the workspace. Joining or splitting hard links is a change too. These are
not:

- a new time or owner alone;
- a file that the stage wrote back as it was, even if you have since edited it;
- a git index that was only refreshed.

A moved file is *renamed*. If a new file took its place, as when an editor keeps
a backup, that path is *modified* and the backup is *added*.

A change is *ignored* if the workspace's own git ignore rules match it and git
does not track it. A staged _.gitignore_ has no say. A nested repository or
submodule follows its own rules. Outside a git work tree nothing is ignored, nor
in a workspace that the repository around it ignores as a whole.

A change is *guarded* if either of its names falls under a *guard* rule, or if a
guarded symlink or setting leads to it; then the reason is given. See
*stage-policy*(5).

The cost of these verbs follows the changes, not the size of the workspace, with
two exceptions. To find the other names of a changed hard link, they search the
workspace. And git's index is read when an ignore rule matches a change, and
once by *status* after the index has changed.

# STATUS

Lists the changes, what happened in git, the conflicts that would stop an apply,
the guarded changes, and what was read or refused under a rule, as "read .env
(cat)". A mere lookup under a *warn* rule is only in *stage report --all*. A directory that is ignored,
or wholly new, deleted or moved, folds to one line with a count, and long lists
are cut. It warns of tracked files that a rule denies, and if the workspace's
HEAD is on another commit or branch than when the changes were made.

It also names the other projects and files that runs have changed under *$HOME*,
which no apply takes, each with the command that gets it out. In JSON they are
*home_work*, each with *path* and *changes*. With *--home* it lists that layer
instead; its JSON has *name*, *target*, *home_work* and *changes*.

Under each branch, tag, stash or detached HEAD that the stage moved come the
commits that only the stage has, newest first, with any that you have dropped
since the stage built on it. Each stash of yours that an apply would drop is
named by its message. After "drops" come your commits that a moved branch no
longer has, or that only a deleted branch had. Also named are each worktree that
is added or removed, and each path whose skip-worktree or assume-unchanged flag
changes, other than by a sparse checkout. Submodules and nested repositories
have lines of their own.

Then come the paths that only those commits, or the staged index, change:

```
Git:
  2 commits on main
    9c1f2ab Remove the key
    41d07e5 Add the parser

Changed only in commits or the index:
  added     .env (in 41d07e5; warn rule **/.env)
  added     key (in 41d07e5, deleted again in 9c1f2ab)
```

A commit that changes a guarded path is marked, and listed with the guarded
changes. A merge changes the paths at which it differs from all its parents.
The paths of commits that were only fetched are not listed, nor is the history
that a new clone came with.

Commits are read by your own *git*, with no staged configuration or attributes.
If it is missing, or too old for the repository, *status* warns.

*--all*
	List every change and commit, and the files in _.git_.

*--json*
	Print an object with the keys below. Nothing is folded.

[[ *Key*
:[ *Value*
|  name
:  the stage
|  state
:  "staged" or "clean"
|  target, upper
:  the workspace, and the stage's own directory
|  changed_files, whiteouts
:  how many changes there are, and how many of them are deletions
|  changes
:  each changed file and directory, sorted by path
|  base
:  *kind* ("live", "commit" or "snapshot"), *commit*, *branch*, and *behind*: how many commits of the workspace's HEAD it lacks
|  mount_point
:  the view, or null
|  git
:  an object for each changed git directory
|  outside_git_directory
:  *target* and *changes*, for a linked worktree or submodule
|  rules
:  the counters of each rule that was hit
|  warnings
:  as printed on standard error

A change has *path* ("" for the workspace itself) and *kind*: "added",
"modified", "deleted", "type_changed" or "renamed". Where they apply it has
*old_path*; *old_type* and *new_type* ("file", "directory", "symlink" or
"other"); *mode*, in decimal; *size_bytes*; *ignored*, *guarded* and *conflict*,
each true; *conflict_reason* and *guard_reason*. A name that is not UTF-8 also gets
*path_bytes* or *old_path_bytes*, an array of numbers.

An object in *git* has:

[[ *Key*
:[ *Value*
|  directory, summary
:  its path, and phrases such as "2 commits on main"
|  refs
:  *name*, *from* and *to* of each moved ref or HEAD; *diverged* if you moved it
   too. A value is an id, "ref: _NAME_" or null
|  commits
:  *id*, *subject*, *author*, and the first *ref* that has it; *guarded*
|  dropped_commits
:  *id*, *subject* and *author* of each commit of yours that a *ref* drops
|  paths
:  *path*, *kind* and *commits* (empty for the index) of each path that they
   change; *only_in_git*, *deleted_again*, *guarded*, *ignored* and *rule*
|  guarded
:  whether a plain apply holds its commits back
|  error
:  only if git could not read it all

# DIFF

Prints a patch in git's format, from the workspace as it is now to what an apply
would make of it. Where you have edited a file too and the edits merge, yours
are not shown as taken back; where they conflict, it shows both and warns.
Renames are found as git finds them, also those
done by copying and deleting. Paths are relative to the workspace; if that is a
subdirectory of a repository, give *git apply* its *--directory*.

It says on standard error what it left out: _.git_, ignored files, and what git
cannot express (empty directories, special files, xattrs, and mode bits other
than "executable"). A _PATH_ that covers only ignored files shows them.

On a terminal the patch is coloured and paged, and control characters in it are
shown as escapes. Anywhere else its bytes are exact, unless *--color* is given.

*--binary*
	Give binary files in a form that *git apply* takes. Otherwise they are
	only named, and *git apply* refuses the patch. A file of more than 32 MiB
	counts as binary.

	Also give each file that git converts (Git LFS or another filter, line
	ends, an encoding) as *git apply* needs it. This runs the filters of your
	own configuration, as the workspace's attributes name them. The patch of
	an LFS file holds its new bytes, not a pointer. A warning names each file
	that git may refuse, or would write with other bytes than the stage has.

*--commits*
	Show the commits that *status* lists, each with its message and patch, as
	*git log -p* does. A _PATH_ keeps only what they change there; *--from*
	leaves out the commits that the checkpoint had. No external diff or
	textconv runs. Exits 1 if git cannot read them all.

*--stat*
	Print only how many lines change in each file.

*--name-status*
	Print only each name, after A, M, D, T, or R and the similarity.

*--name-only*
	Print only the names.

*-w*, *--ignore-all-space*, *-U*, *--unified* _N_, *--word-diff*
	As in *git-diff*(1): ignore white space; give _N_ lines of context; mark
	the words that changed. *git apply* may refuse such a patch.

*--exit-code*
	Exit 1 if there is a difference to show.

# RANGE

*--all*
	Include ignored files.

*--since-review*
	Start from _reviewed_, so that only new work shows. Before the first review
	that is all of it.

*--from* _REF_
	Start from that checkpoint instead of the workspace.

*--against* _STAGE_
	Start from the view of another stage, whatever its base.

*--to* _REF_
	End at that checkpoint instead of the present.

The _REF_ _reviewed_ is the state that the last whole *diff* or *difftool* showed,
even if an agent was writing meanwhile. So *stage apply --at reviewed* takes just
what you have read. A *diff* is whole if it prints the patch of all paths up to the
present, from the workspace or with *--since-review*, and its reader takes all
of that. It does not show commits, which *apply* takes too: read those with *--commits*.
A checkpoint that you have labelled "reviewed" goes first; a run cannot give that label.

# DIFFTOOL

Shows each changed file in your *git-difftool*(1), with the workspace's
configuration. The files are copies, and the stage's side is on the right. What you
save there goes into the stage when the last tool ends, after a checkpoint, and
counts as reviewed.

If the agent has changed that file meanwhile, the two edits are merged, and both
count as new. If they clash, yours stays in a temporary directory that is named,
and the exit code is 3. A file that you delete in the tool stays staged.

*-d*, *--dir-diff*
	Start the tool once, on two directories that hold only the changed files.
	A file that you make on the right is kept too.

*-t*, *--tool* _TOOL_
	Instead of git's *diff.tool*.

# EDIT AND PATH

*edit* opens files of the view in your editor, and mounts the view for that long
if need be. It refuses a path that a staged symlink leads out of the view.

*path* prints where the view is, as for *code "$(stage path)"*. It mounts it if
need be, and the view then stays until *stage unmount*.

Runs come and go in such a view without *--join*, and the view of a run stays after
its end for as long as a program of yours stands in it or has a file open there. The
rules apply to your programs too, but what they do is in no report of a run: see it
with *stage report --own*. A run with other rules mounts the view anew, and is
refused while a program is in it. A throwaway stage takes its view along.

# SHOW

Prints the bytes of a staged file, or the target of a staged symlink. On a
terminal, control characters are shown as escapes.

*--at* _REF_
	As it was at that checkpoint. For a file that the stage changed only
	later, that is the workspace's.

# EXPORT

Writes the added, changed and renamed entries as a POSIX tar archive, with
modes, times, hard links and xattrs. Ignored and guarded files, and those in
_.git_, are included. Deletions and sockets are left out, with a count.

*-o*, *--output* _FILE.tar_
	Where to write it; "-" for standard output. The file is replaced only once
	the archive is whole.

*--at* _REF_
	The changes at that checkpoint.

# ENVIRONMENT

*PAGER*
	The pager of *diff*; *less* if unset, and none if empty.

*LESS*
	Set to "FRX" for the pager, if unset.

*VISUAL*, *EDITOR*
	The editor of *edit*; *vi* if neither is set.

*NO_COLOR*
	Turns colour off.

# EXIT STATUS

0 if done, with or without changes or conflicts; 1 for an error; 2 for wrong
usage or an invalid policy; 3 if *difftool* could not take an edit.

# SEE ALSO

*stage*(1), *stage-apply*(1), *stage-history*(1), *git-apply*(1)

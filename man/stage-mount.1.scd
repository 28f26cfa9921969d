stage-mount(1)

# NAME

stage-mount - mount and unmount a stage's view

# SYNOPSIS

*stage mount* [_OPTIONS_] [_DIR_]

*stage unmount* [*--force*]

# DESCRIPTION

The view is the workspace with the stage on top. It behaves like a directory on
ext4, and every change goes to the stage. An edit in the workspace shows in the
view within a second, at every path that the stage has not changed, or has changed
and changed back. A directory that both sides made shows the entries of both. If
you replace the workspace, as with a fresh clone, the view shows the new one.

A mounted view confines nobody: a program can still reach the workspace by its
own path. Git does so by itself if the workspace is a linked worktree, and *mount*
warns of it. *stage run* prevents both; see *stage-run*(1).

*stage*(1) has the options that choose the stage.

# MOUNT

Creates the stage if need be, mounts its view, prints the path, and returns once
the view answers. _DIR_ must be empty and outside the workspace; it is made if it
is missing. Without it, the view is mounted in the stage's own directory. A stage
is mounted in one place at a time. During a run, *mount* shares the run's view as
*stage path* does: see *stage-review*(1).

*-b*, *--branch* _NAME_, *--base* _REV_|*now*, *--pin* _PATH_
	Pin the base of a new stage, so that your own edits do not show. See
	*stage-branch*(1).

*--foreground*
	Serves from this process, with the log on standard error, until the view
	is unmounted. Otherwise the log is _server.log_ in the stage's directory.

*--mode* stage|read-only
	With *read-only*, the view shows the stage and refuses every change with
	EROFS.

*--allow-other*
	Lets other users in, subject to the files' permissions. Unless you are root,
	it needs the line *user_allow_other* in _/etc/fuse.conf_.

*--observe* fast|exact|light
	With *fast*, the default, the kernel may answer repeated lookups, stats and
	reads from its cache, and those are not counted. With *exact* it caches no
	names or attributes, and no data from one open to the next. With *light*
	it opens files without asking the server, which makes builds and repeated
	searches faster; opens and reads are not counted, and every rule still holds.
	Under an *ask* or *readonly* rule each open is a request all the same. See
	*stage-report*(1), and DIFFERENCES FROM EXT4.

*--max-size* _SIZE_
	Gives writers ENOSPC once the stage holds this much, such as 500M or 2G
	(powers of 1,024). It counts all that *stage gc* lists for the stage, from
	whichever run or mount: changes, checkpoints, undo, records and the layer over
	*$HOME*, but no pinned base. Deleting still works, and *stage gc* gives room
	back at once.

*--policy* _FILE_, *--deny* _PATTERN_, *--ask* _PATTERN_, *--readonly* _PATTERN_, *--warn* _PATTERN_, *--allow* _PATTERN_, *--guard* _PATTERN_, *--no-default-policy*
	See *stage-policy*(5).

# UNMOUNT

Returns once all is saved and the server has gone. The mount counts as a run, and
ends with a checkpoint. A busy view is refused, with the processes that use it.
SIGTERM, SIGINT or SIGHUP to the server does what *--force* does.

*--force*
	Detaches a busy view. What was written is kept; programs that go on using
	the view get errors. A server that is stopped is first told to go on, and
	one that still does not answer is killed.

# FAULTS

A command waits for another for as long as that works, and after five seconds
says for which. If the server, or a command such as *apply* that holds a lock, is
stopped, the command that needs it fails after two seconds and names the process.
Commands that only read go on without it, and *run --timeout* still ends. A view
answers nothing while its server is stopped, or an *apply* is stopped between two
of its moves.

Every operation that has returned is in the stage, even if the server is killed.
The next command on that stage clears the dead mount point away. What was written
through a shared mapping and not yet synced is with the kernel, and is lost with
the server.

After a power cut each file is a version that it really had, no older than its
last *fsync*(2), the last *stage checkpoint*, or the end of a run or mount. Once
an *fsync* has failed, each later one does until the stage is mounted again.

A file whose stored bytes are damaged fails with EIO, and *stage verify* names it.
A damaged journal is left as it is: *stage status*, *diff*, *show* and *export* give what
is readable, *stage fork* copies that to a sound stage, and *stage verify --repair*
goes on with it in this one.

# DIFFERENCES FROM EXT4

- Reading does not move a file's access time.
- The view is one file system, mounted *nosuid* and *nodev*. File systems that are
  mounted inside the workspace show as plain directories, with inode numbers of
  their own.
- Locks hold among programs in the view, not against those in the workspace.
- *inotify*(7) in the view also reports what *apply*, *discard*, *restore* and
  *undo* change there, and your edits in the workspace directories that a program
  in the view has looked into. A move is reported as a deletion and a creation. A
  read-only view, and the home directory of a sandbox, report none of these.
- If you give a lone file a hard link outside the directories that the view has
  entered, and write through that, the view shows the old size and times until the
  file is next opened there. A program that opens hundreds of files a second may
  get the old bytes too.
- Files have no birth time.
- With _core.fsmonitor_, a git that has the monitor on Linux takes the view for a
  remote file system, and warns. *git config fsmonitor.allowRemote true* cures that.
- There is no *ioctl*(2), so no *chattr*(1), reflink or *FIEMAP*; and no
  *fallocate*(2) that collapses or inserts a range.
- The server reads the workspace as you. A file that you may not read there stays
  unreadable after a *chmod*(1) in the view.
- A file that was only moved or chmodded holds no bytes of its own. It follows
  edits to its original, and gives EIO if you delete that, unless a checkpoint
  has kept a copy: see *stage-history*(1).
- A small file that was opened from the kernel's cache gives ESTALE if you replace
  it in the workspace and the kernel then evicts it.
- The name *.stage-apply-* followed by the workspace's 16-digit key is reserved.

No lock passes between the view and the workspace. So a program that opens a
SQLite database for writing, as most readers do too, gets the stage's own copy of
it and of its _-wal_, _-shm_ and _-journal_, and sees no later commit from
outside. If it has only read, the copy goes when it closes the database. One of
256 MiB or more that has lain still for ten minutes is copied only when a log or
journal is made, and a commit outside during that transaction spoils the copy.

With *--observe light* the server does not know which files are open:

- A program that has a file open keeps it when you replace or delete it in the
  workspace, if it is among the 16,384 that were last looked up (or a quarter of
  the limit on open files, if that is less). A file that was only seen in the
  listing of a large tree, or that *stage sync* replaces, may give ESTALE instead.
- If a program writes a file back as it was and keeps it open, your next edit
  shows in the view. Its further writes go on top of that edit, or give ESTALE if
  you replaced or deleted the file.
- A write through a new hard link in a directory that the view has not entered
  shows only in files that are used a few at a time.
- A SQLite database is copied at its first transaction. If it was only read, the
  copy stays until the view is unmounted, and does not show your later rows.
- A checkpoint, and a verb that changes the stage, empty the kernel's cache of the
  view's file data, since any of it may be mapped.

# EXIT STATUS

0 when done, also for unmounting a stage that is not mounted; 1 for an error; 2 for
wrong usage or an invalid policy. After a failed mount nothing is mounted.

# SEE ALSO

*stage*(1), *stage-run*(1), *stage-policy*(5), *fusermount3*(1)

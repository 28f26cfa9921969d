stage-pack(1)

# NAME

stage-pack - take a stage to another clone as one file

# SYNOPSIS

*stage pack* *-o* _FILE_ [*--task* _NAME_] [*--include-ignored*]
\[*--include-home*] [*--include-secrets*]

*stage unpack* [*--allow-outside-links*] [*--include-home*] [_LIMITS_] _FILE_

# stage pack

Writes the stage as a gzipped tar archive: its changes and what they started
from, its commits, checkpoints, bundles and observations. The stage may be live
or pinned. One that is mounted gets a checkpoint "pack" first, if it has changed
since its last.

Whatever stays out is named, by *pack* and again by *unpack*: see the flags
below, and also git's configuration, fifos, sockets and devices, and the commits
of submodules and of other repositories inside the workspace. The undo history
stays behind.

*-o*, *--output* _FILE_
	Where to write it; - is standard output. A regular file appears whole or
	not at all.

*--task* _NAME_
	What *stage report --from* calls it. Without it, that is the file's name.

*--include-ignored*
	Take the stage's git-ignored files too. Those that it has committed always
	travel.

*--include-home*
	Take the stage's layer over $HOME too, but for logins and conversations.

*--include-secrets*
	Take the files under a *warn*, *ask* or *deny* rule too. Without it they
	stay out, with each commit from the first that holds one, and with what a
	run printed if it opened one. A copy that a program made under another name
	is not recognised, and commands and file names always travel.

# stage unpack

Makes a pinned stage of a pack, in a clone that has the pack's base commit. The
clone may lie at any path and be on any commit. Nothing is written to the
workspace or its repository until you *apply* or *land*; see *stage-branch*(1).
_FILE_ may be - for standard input.

The stage gets the name that it had, unless *-s* or *--new* gives another.

A pack is untrusted. Your own guards judge its changes, and the sender's only add
to them. It is refused, with exit code 1 and nothing made, if:

- a path climbs out of the workspace, lies behind a symlink, or is one of git's
  own files other than a hook, info/exclude or an LFS object;
- a symlink in it or in its commits may lead out of the workspace;
- a checksum is wrong, or git finds an object unsound or missing;
- its format is newer than this release;
- it exceeds a limit;
- the repository lacks its base commit. The message has the *git fetch* that
  brings it.

*--allow-outside-links*
	Take such symlinks too.

*--include-home*
	Lay the pack's layer over your own $HOME, for the runs of the new stage. No
	guard judges it, and none of it reaches your real home.

# LIMITS

*stage report* takes these flags too, for *--from*.

*--max-size* _SIZE_
	The most that a pack may hold without its compression, and likewise its git
	objects. Default: 4G.

*--max-count* _N_
	The most members, rows about paths, git objects, and paths that a commit
	adds. Default: 1000000.

*--max-ratio* _N_
	The most that it may be compressed, once it holds 16 MiB. Default: 200.
	*stage pack* stays below that.

# EXAMPLES

In a job:

	stage run -b fix -- claude -p 'fix the parser'++
stage -s fix pack -o fix.pack

At home:

	stage unpack fix.pack++
stage -s fix diff --commits++
stage -s fix land

# ENVIRONMENT

TMPDIR
	*pack* needs room there for git's objects and the observations, and *unpack*
	for all that the pack holds.

# SEE ALSO

*stage*(1), *stage-report*(1), *stage-land*(1). The format is described in
packs.md, with the documentation.

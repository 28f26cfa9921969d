# fsync, fdatasync and syncfs succeed on untouched, changed, new and deleted files and directories.
setup() { files untouched changed deleted dir/x; }
act() {
  probe <<'PY'
put("changed", b"more", "ab"), put("new", b"new"), put("empty"), mkdir("made")
fds = [open(name, O_RDONLY) for name in [".", *ls()]]
unlink("deleted"), [(fsync(fd), fdatasync(fd), checked(libc.syncfs(fd))) for fd in fds]
room = statvfs(".")
room.f_bavail > 0, room.f_blocks >= room.f_bfree >= room.f_bavail, room.f_bsize, room.f_flag & (ST_RDONLY | ST_NOEXEC)
PY
}

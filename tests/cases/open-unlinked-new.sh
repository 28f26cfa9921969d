# Files that were made in the view stay readable and writable once unlinked, at any size, and after their directory goes.
setup() { files keep; }
act() {
  probe <<'PY'
mkdir("d")
fds = [open(f"d/{n}", O_CREAT | O_RDWR, 0o600) for n in range(3)]
[write(fd, b"x" * size) for fd, size in zip(fds, (0, 10, 300000))]
[unlink(f"d/{n}") for n in range(3)], rmdir("d")
[write(fd, b"tail") for fd in fds], [forget(fd) for fd in fds]
[(fstat(fd).st_size, fstat(fd).st_nlink, pread(fd, 6, max(0, fstat(fd).st_size - 6))) for fd in fds]
setxattr(fds[1], "user.a", b"b"), getxattr(fds[1], "user.a"), utime(fds[1], ns=(1, 2)), fstat(fds[1]).st_mtime_ns
fallocate(fds[0], 0, 0, 9000), fstat(fds[0]).st_size
PY
}

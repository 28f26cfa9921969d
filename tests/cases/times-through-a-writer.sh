# A time that is set on a file still open for writing, as cp -p, tar and rsync do, outlasts the close.
setup() { fill old 100; }
act() {
  probe <<'PY'
def stamp(name, size):
    fd = open(name, O_WRONLY | O_CREAT, 0o644)
    write(fd, b"x" * size), utime(fd, ns=(5, 1000000000_000000006)), fchmod(fd, 0o640), fsync(fd), close(fd)
    return stat(name).st_mtime_ns, stat(name).st_size
stamp("old", 10), stamp("small", 10), stamp("large", 2000000), stamp("empty", 0)
fd = open("large", O_WRONLY)
utime(fd, ns=(5, 6)), write(fd, b"y"), fstat(fd).st_mtime > 1e9
PY
}

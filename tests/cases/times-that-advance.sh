# ctime and mtime advance for exactly the operations that move them on ext4, on the file and on its directory.
setup() { for n in {0..15}; do files "$n/f" "$n/other"; done; }
act() {
  probe <<'PY'
cases = iter(range(16))
def moved(operation):
    chdir(str(next(cases)))
    fds = open("f", O_PATH), open(".", O_PATH)
    stamps = lambda: [t for fd in fds for t in (fstat(fd).st_mtime_ns, fstat(fd).st_ctime_ns)]
    before = stamps()
    tick(), operation(), chdir("..")
    return [now > then for now, then in zip(stamps(), before)]
moved(lambda: get("f"))
moved(lambda: close(open("f", O_RDWR)))
moved(lambda: put("f", b"x", "ab"))
moved(lambda: close(open("f", O_WRONLY | O_TRUNC)))
moved(lambda: truncate("f", 1))
moved(lambda: chmod("f", 0o644))
moved(lambda: chown("f", -1, getgid()))
moved(lambda: setxattr("f", "user.a", b""))
moved(lambda: link("f", "g"))
moved(lambda: rename("f", "g"))
moved(lambda: unlink("other"))
moved(lambda: mkdir("new"))
moved(lambda: symlink("f", "new"))
moved(lambda: exchange("f", "other"))
moved(lambda: fallocate(open("f", O_WRONLY), 0, 0, 9000))
PY
}

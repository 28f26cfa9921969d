# Write-only, appending and reading handles on one file see each other at once, however large it grows.
setup() { fill old 200000; }
act() {
  probe <<'PY'
def share(name):
    w, a, r = open(name, O_WRONLY | O_CREAT, 0o644), open(name, O_WRONLY | O_APPEND), open(name, O_RDONLY)
    seen = []
    for size in 1, 100, 5000, 70000, 1500000:
        pread(r, 1 << 22, 0)
        write(a, b"a" * size), pwrite(w, b"W%d" % size, size // 2)
        seen.append((fstat(r).st_size, pread(r, 12, size // 2), lseek(a, 0, SEEK_CUR)))
    close(open(name, O_WRONLY | O_TRUNC))
    return seen, pread(r, 9, 0), write(a, b"end"), pwrite(w, b"far", 10), pread(r, 99, 0)
share("old")
share("new")
PY
}

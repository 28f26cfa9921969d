# Small files that grow in turns, shrink and are overwritten never take each other's bytes.
setup() { files f0 f1; }
act() {
  probe <<'PY'
fds = [open(f"f{n}", O_RDWR | O_CREAT, 0o644) for n in range(5)]
for turn in range(40):
    for n, fd in enumerate(fds):
        pwrite(fd, bytes([65 + n]) * (turn * n + 1), fstat(fd).st_size)
        if turn % 7 == n: ftruncate(fd, fstat(fd).st_size // 2)
        if turn % 11 == n: pwrite(fd, b"over", 1)
        if turn % 13 == n: ftruncate(fd, fstat(fd).st_size + 3)
[forget(fd) for fd in fds], [len(get(f"f{n}")) for n in range(5)]
PY
  cksum f?
}

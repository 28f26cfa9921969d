# fallocate can reserve, keep the size, zero and punch, in untouched and in small new files.
setup() { fill old 20000; }
act() {
  probe <<'PY'
KEEP_SIZE, PUNCH_HOLE, ZERO_RANGE = 1, 2, 16
def carve(name):
    fd = open(name, O_RDWR)
    pread(fd, 1 << 20, 0)
    for flags, offset, length in (KEEP_SIZE, 0, 50000), (KEEP_SIZE | PUNCH_HOLE, 3, 4), (ZERO_RANGE, 9, 2), (0, 30000, 1):
        fallocate(fd, flags, offset, length)
        yield fstat(fd).st_size, pread(fd, 14, 0)
put("new", b"0123456789abcdef"), list(carve("old")), list(carve("new"))
fallocate(open("old", O_RDONLY), 0, 0, 1)
PY
}

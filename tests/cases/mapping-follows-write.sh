# A shared mapping made before a file's first change sees each write, and a private one keeps what it has changed.
setup() { fill small 5000; fill large 5000000; }
act() {
  probe <<'PY'
def watch(name):
    r = open(name, O_RDONLY)
    shared, private = mmap.mmap(r, 0, prot=mmap.PROT_READ), mmap.mmap(r, 0, flags=mmap.MAP_PRIVATE)
    private[0:4] = b"mine"
    seen = [shared[:8], shared[-8:]]
    w = open(name, O_WRONLY)
    pwrite(w, b"HEAD", 0), pwrite(w, b"TAIL", len(shared) - 4)
    return seen, shared[:8], shared[-8:], private[:8], pread(r, 8, 0)
watch("small")
watch("large")
PY
}

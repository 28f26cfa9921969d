# Stores through a mapping reach readers and the file, also after its descriptor is closed and its name has changed.
setup() { fill existing 10000; fill large 3000000; }
act() {
  probe <<'PY'
def store(name):
    fd = open(name, O_RDWR)
    size = fstat(fd).st_size
    libc.mmap.restype = ctypes.c_void_p
    address = libc.mmap(None, ctypes.c_size_t(size), mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED, fd, ctypes.c_int64(0))
    close(fd), rename(name, name + ".moved")
    ctypes.memmove(address + 1, b"first", 5), ctypes.memmove(address + size - 4, b"last", 4)
    seen = get(name + ".moved")
    libc.munmap(ctypes.c_void_p(address), ctypes.c_size_t(size))
    return seen[:8], seen[-8:], len(seen)
put("tiny", b"0123456789abcdef"), put("hollow"), truncate("hollow", 70000)
[store(name) for name in ("existing", "large", "tiny", "hollow")]
PY
}

# A mapped file can be grown, shrunk and appended to, and what lay past a cut comes back as zeros.
setup() { fill data 9000; }
act() {
  probe <<'PY'
fd = open("data", O_RDWR)
view = mmap.mmap(fd, 0)
view[100:104] = b"kept"; view[5000:5004] = b"lost"
ftruncate(fd, 4000), ftruncate(fd, 9000), view[100:104], view[3998:4002], view[5000:5004]
put("data", b"appended", "ab"), view.resize(20000), view[9000:9010]
view[19996:] = b"tail"
put("data", b"WRITE", "r+b"), view[:6], view.flush(), forget(fd), pread(fd, 6, 0), pread(fd, 9, 19996)
PY
}

# A new file with far-apart writes, or cut to a size beyond 4 GiB, takes next to no space and reads as zeros between.
setup() { files grown; }
act() {
  probe <<'PY'
fd = open("new", O_RDWR | O_CREAT, 0o644)
write(fd, b"head"), pwrite(fd, b"tail", 5 << 30), forget(fd), fstat(fd).st_size, fstat(fd).st_blocks < 1000
pread(fd, 6, (5 << 30) - 2), pread(fd, 4, 1 << 32), lseek(fd, 1 << 20, SEEK_DATA), lseek(fd, 0, SEEK_HOLE) < 1 << 20
lseek(fd, 6 << 30, SEEK_DATA)
lseek(fd, 6 << 30, SEEK_HOLE)
ftruncate(fd, 1 << 22), lseek(fd, 1 << 20, SEEK_DATA)
truncate("grown", 6 << 30), stat("grown").st_size, stat("grown").st_blocks < 1000, truncate("grown", 1 << 22)
put("tiny", b"abc"), [lseek(open("tiny", O_RDONLY), 1, how) for how in (SEEK_DATA, SEEK_HOLE)], stat("tiny").st_blocks > 0
PY
  cp --sparse=auto new copy; tar cSf - grown | tar xOf - | cksum
}

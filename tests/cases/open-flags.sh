# O_DIRECT, O_SYNC, O_NOATIME, O_TRUNC on a reader and a later O_APPEND do what they do on ext4.
setup() { fill direct 16384; files synced cut flagged idle; }
act() {
  probe <<'PY'
block = mmap.mmap(-1, 4096)
cached, direct = open("direct", O_RDONLY), open("direct", O_RDWR | O_DIRECT)
pread(cached, 8, 8192), preadv(direct, [block], 4096), block[:8], pwrite(direct, block, 8192), pread(cached, 8, 8192)
write(open("new", O_WRONLY | O_CREAT | O_DIRECT, 0o644), block)
write(open("synced", O_WRONLY | O_SYNC | O_NOATIME), b"S"), get("synced")
read(open("cut", O_RDONLY | O_TRUNC), 9), stat("cut").st_size
fd = open("flagged", O_WRONLY)
fcntl.fcntl(fd, fcntl.F_SETFL, O_APPEND), write(fd, b"end"), fcntl.fcntl(fd, fcntl.F_SETFL, 0), pwrite(fd, b"F", 0), get("flagged")
read(fd, 1)
write(open("idle", O_RDONLY), b"x")
write(open("idle", O_WRONLY), b""), close(open("idle", O_CREAT, 0o600)), mode("idle"), get("idle")
PY
}

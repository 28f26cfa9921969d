# An O_TMPFILE file obeys the umask and O_EXCL, keeps what is set before its link, and can be linked twice.
setup() { files dir/x; }
act() {
  probe <<'PY'
top = open(".", O_RDONLY)
publish = lambda fd, name: link(f"/proc/self/fd/{fd}", name, dst_dir_fd=top, follow_symlinks=True)
never, kept = open("dir", O_TMPFILE | O_WRONLY | O_EXCL, 0o666), open("dir", O_TMPFILE | O_RDWR, 0o666)
mode(never), write(never, b"x"), publish(never, "never")
write(kept, b"y" * 300000), fchmod(kept, 0o400 | 0o200), setxattr(kept, "user.a", b"b"), utime(kept, ns=(1, 2)), fsync(kept)
unlink("dir/x"), rmdir("dir"), publish(kept, "one"), publish(kept, "two"), fstat(kept).st_nlink
stat("one").st_ino == fstat(kept).st_ino, stat("two").st_mtime_ns, ls()
PY
}

# A file's link count follows each link, unlink, replacement and tree removal, down to 0 behind a handle.
setup() { files one; mkdir d; ln one two; ln one d/three; ln one d/four; files other; }
act() {
  probe <<'PY'
fd = open("one", O_RDONLY)
count = lambda: fstat(fd).st_nlink
count(), link("two", "five"), count()
rename("other", "two"), count()
unlink("d/three"), unlink("d/four"), rmdir("d"), count()
unlink("one"), count(), link("five", "one"), count()
unlink("one"), unlink("five"), count(), read(fd, 99)
link(f"/proc/self/fd/{fd}", "back", src_dir_fd=fd, follow_symlinks=True)
PY
}

# A working directory, a directory handle and open files keep working while their ancestor is renamed twice.
setup() { files a/b/c/read a/b/c/written a/b/side other/keep; }
act() {
  probe <<'PY'
top, start = open(".", O_RDONLY), getcwd()
r, w, b = open("a/b/c/read", O_RDONLY), open("a/b/c/written", O_WRONLY | O_APPEND), open("a/b", O_RDONLY)
chdir("a/b/c")
rename("a", "moved", src_dir_fd=top, dst_dir_fd=top)
path.relpath(getcwd(), start), ls(), get("../side"), write(w, b"one\n")
rename("moved/b", "other/b", src_dir_fd=top, dst_dir_fd=top)
path.relpath(getcwd(), start), ls("../.."), ls(b), read(r, 99), write(w, b"two\n")
put("new", b"new\n"), unlink("side", dir_fd=b), mkdir("made", dir_fd=b)
path.relpath(readlink(f"/proc/self/fd/{r}"), start), get("written")
[inode == stat("../..").st_ino for name, inode, _, _ in getdents(open("..", O_RDONLY)) if name == ".."]
PY
}

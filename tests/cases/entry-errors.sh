# Creating and removing entries fails as on ext4, for untouched, new and deleted names.
setup() { files dir/x file deleted; ln -s nowhere dangling; ln -s loop loop; ln -s dir to-dir; }
act() {
  probe <<'PY'
mkdir("file")
mkdir("dangling")
symlink("x", "dir")
link("file", "dir/x")
link("dir", "second")
mkfifo("file")
open("file", O_CREAT | O_EXCL)
open("dangling", O_CREAT | O_EXCL)
open("dir", O_WRONLY)
open("file", O_DIRECTORY)
open("to-dir", O_NOFOLLOW)
open("loop", O_RDONLY)
unlink("dir")
rmdir("file")
rmdir("to-dir")
truncate("dir", 0)
readlink("file")
unlink("deleted")
unlink("deleted")
link("deleted", "x")
chmod("deleted", 0o600)
close(open("deleted", O_CREAT | O_EXCL, 0o600)), get("deleted")
put("dangling", b"through\n"), get("nowhere")
PY
}

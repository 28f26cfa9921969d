# A removed directory that is still open or current is empty, takes no entries, and is not its successor.
setup() { files gone/x replaced/x source/y file; }
act() {
  probe <<'PY'
top, gone, replaced = (open(p, O_RDONLY) for p in (".", "gone", "replaced"))
rmdir("gone")
unlink("gone/x"), rmdir("gone"), mkdir("gone"), put("gone/successor")
unlink("replaced/x"), rename("source", "replaced")
[(fstat(d).st_nlink, mode(d), ls(d)) for d in (gone, replaced)]
fchmod(gone, 0o700), mode(gone), mode("gone"), fsync(gone)
fchdir(gone)
put("new")
mkdir("new")
stat("successor")
rename("file", "here", src_dir_fd=top)
getcwd()
PY
}

# The umask applies to each kind of new entry, and every permission bit can be set and kept.
setup() { files file dir/x; }
act() {
  probe <<'PY'
def make(mask):
    umask(mask)
    close(open(f"f{mask}", O_CREAT, 0o7777)), mkdir(f"d{mask}", 0o7777), mkfifo(f"p{mask}", 0o777), symlink("x", f"l{mask}")
    mknod(f"n{mask}", 0o100666)
    return [mode(f"{kind}{mask}") for kind in "fdpln"]
make(0), make(0o027), make(0o077)
chmod("file", 0o6755), chmod("dir", 0o3775), mode("file"), mode("dir")
PY
}

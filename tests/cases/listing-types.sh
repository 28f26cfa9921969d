# A listing gives each entry's present type, and shows each change straight after an earlier listing.
setup() { files file dir/x was-file was-dir/x; ln -s file link; mkfifo fifo; }
act() {
  probe <<'PY'
types = lambda d=".": sorted((name, kind) for name, _, _, kind in getdents(open(d, O_RDONLY)))
types(), types("dir")
unlink("was-file"), mkdir("was-file"), unlink("was-dir/x"), rmdir("was-dir"), symlink("dir", "was-dir"), types()
mknod("socket", 0o140600), exchange("fifo", "link"), types()
link("file", "dir/twin"), types("dir"), rename("file", "dir/x"), types("dir"), types()
PY
}

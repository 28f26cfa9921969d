# Any time can be set to the nanosecond on any kind of entry, before 1970 and after 2038, and one at a time.
setup() { files file dir/x early late; ln -s file link; mkfifo fifo; }
act() {
  probe <<'PY'
times = lambda p: (lstat(p).st_atime_ns, lstat(p).st_mtime_ns)
put("new", b"new"), mkdir("new-dir")
[(utime(p, ns=(1_000000001, 1234567890_987654321), follow_symlinks=False), times(p)) for p in ls()]
utime("early", ns=(-1, -86400_000000005)), times("early")
utime("late", ns=(0, 5000000000_000000007)), times("late")
system("touch -m -d @7 file; touch -a -d @8 new"), times("file"), times("new")
utime("dir"), abs(stat("dir").st_mtime - time.time()) < 60
PY
}

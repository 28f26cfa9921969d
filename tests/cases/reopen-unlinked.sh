# An untouched file that is held only for reading, or by O_PATH, can be reopened for writing after its unlink.
setup() { files read held dir/deep; }
act() {
  probe <<'PY'
r, p, d = open("read", O_RDONLY), open("held", O_PATH), open("dir/deep", O_RDONLY)
unlink("read"), unlink("held"), unlink("dir/deep"), rmdir("dir"), put("read", b"successor")
put(f"/proc/self/fd/{r}", b"more\n", "ab"), pread(r, 99, 0), get("read")
get(f"/proc/self/fd/{p}"), put(f"/proc/self/fd/{p}", b"new"), get(f"/proc/self/fd/{p}"), fstat(p).st_nlink
forget(d), pread(d, 99, 0), ls()
PY
}

# sendfile, splice and vectored I/O move the same bytes as read and write.
setup() { fill source 200000; fill target 100; }
act() {
  probe <<'PY'
r, w, (out, into) = open("source", O_RDONLY), open("sent", O_WRONLY | O_CREAT, 0o644), pipe()
sendfile(w, r, 10, 150000)
splice(r, into, 3000, offset_src=5), splice(out, open("target", O_WRONLY), 3000, offset_dst=50)
writev(w, [b"a", b"", b"b" * 5000]), pwritev(w, [b"appended"], 0, RWF_APPEND)
parts = [bytearray(3), bytearray(4)]
preadv(open("sent", O_RDONLY), parts, 149998), parts
PY
  cksum ./*
}

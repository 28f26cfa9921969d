# inotify in the view reports changes made in the view, and a watch on a file lasts through its first change.
setup() { files watched dir/old; }
act() {
  probe <<'PY'
import struct
events = checked(libc.inotify_init1(O_NONBLOCK))
MODIFY, MOVED, CREATE, DELETE = 0x2, 0xC0, 0x100, 0x200
[libc.inotify_add_watch(events, name, MODIFY | MOVED | CREATE | DELETE) for name in (b"watched", b"dir")]
put("watched", b"more", "ab"), put("dir/new"), rename("dir/old", "dir/moved"), unlink("dir/new")
raw = read(events, 4096)
while raw:
    watch, mask, _, size = struct.unpack_from("iIII", raw)
    print(watch, hex(mask), raw[16:16 + size].rstrip(b"\0"))
    raw = raw[16 + size:]
PY
}

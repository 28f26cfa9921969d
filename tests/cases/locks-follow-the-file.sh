# A lock belongs to the file: it holds through a rename and for each hard link, and not for a successor of the name.
setup() { files moved linked replaced dir/x; ln linked twin; }
act() {
  probe <<'PY'
import struct
flock = lambda name: fcntl.flock(open(name, O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
ranged = lambda name: fcntl.fcntl(open(name, O_RDWR), fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 1, 0)) and None
[(flock(name), ranged(name)) for name in ("moved", "linked", "replaced")], flock("dir")
rename("moved", "dir/moved"), rename("dir", "folder"), put("new"), rename("new", "replaced")
flock("folder/moved")
ranged("folder/moved")
flock("twin")
ranged("twin")
flock("folder")
flock("replaced"), ranged("replaced")
PY
}

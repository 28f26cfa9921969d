# Owners survive an edit and a move, can be changed on any kind of entry, and come from the creator or a set-gid parent.
setup() {
  files edited moved given dir/x; ln -s edited link; mkdir -m 2777 shared; mkdir -m 777 open
  chown 1001:1002 edited moved dir; chgrp 1003 shared
}
act() {
  echo more >> edited; mv moved dir/; chown 1004:1005 given; chown -h 1006 link
  probe <<'PY'
with user(1001, 1002):
    [(put(f"{d}/file"), mkdir(f"{d}/dir"), symlink("x", f"{d}/link"), mkfifo(f"{d}/fifo")) for d in ("shared", "open")]
    close(open("shared/setgid", O_CREAT, 0o2755))
PY
  find . -mindepth 1 -printf '%p %U:%G %m\n' | sort
}

# Another user gets what the mode, the groups, an ACL and the sticky bit allow, and no more.
setup() {
  files private group listed public tmp/theirs tmp/mine; chmod 600 private listed; chmod 660 group; chmod 666 public
  chgrp 1003 group; setfacl -m u:1001:r listed; chmod 1777 tmp; chown 1001 tmp/mine
}
act() {
  probe <<'PY'
with user(1001, 1002, (1003,)):
    get("private")
    put("group", b"more", "ab"), get("listed")
    put("listed", b"more", "ab")
    put("new")
    chmod("public", 0o777)
    utime("public", ns=(1, 2))
    utime("public")
    unlink("tmp/theirs")
    rename("tmp/mine", "tmp/theirs")
    chown("tmp/mine", 1004, -1)
    chown("tmp/mine", -1, 1004)
    chown("tmp/mine", -1, 1003), rename("tmp/mine", "tmp/moved")
    setxattr("tmp/moved", "trusted.a", b"")
PY
}
